// The network by nested blocks, and one switch.

import { get, request } from "./api.js";
import { address, badge, card, count, fill, h, later, link, table } from "./elements.js";

// `open(block)` is called when a block is chosen; without it, the drawing opens the block in place.
export function drawing(number, lit = {}, first = "", open = undefined) {
  const element = h("div.drawing");
  const draw = (block) => fill(element, trail(block, open ?? draw), later(picture(number, block, lit)));
  const choose = ({ target }) => {
    const name = target.closest("[data-switch]")?.dataset.switch;
    const block = target.closest("[data-block]")?.dataset.block;
    if (name) location.hash = address(["changes", number, "switches", name]);
    else if (block !== undefined) (open ?? draw)(block);
  };
  element.onclick = choose;
  element.onkeydown = (event) => event.key === "Enter" && choose(event);
  return draw(first);
}

async function picture(number, block, lit) {
  const text = await (await request(["changes", number, "drawing"], { block, ...lit })).text();
  const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  for (const part of svg.querySelectorAll("[data-switch], [data-block]:has(text)"))
    part.setAttribute("tabindex", 0);
  return svg;
}

function trail(block, open) {
  const parts = block ? block.split("/") : [];
  const step = (text, depth) =>
    h(
      "button.quiet",
      { disabled: depth === parts.length, onclick: () => open(parts.slice(0, depth).join("/")) },
      text,
    );
  return h(
    "p.trail",
    {},
    step("Whole network", 0),
    parts.map((part, index) => [" / ", step(part, index + 1)]),
  );
}

export async function topologyPage(network, query) {
  if (!network.head)
    return card(network.network, h("p", {}, "No change has been accepted yet. Submit an intent to begin."));
  const { counts } = (await get(["changes", network.head])).change;
  const size = `${count(counts.switches, "switch", "switches")} and ${count(counts.links, "link")}`;
  return [
    h("h1", {}, network.network),
    h(
      "p.faint",
      {},
      `${size} as of `,
      link(`change ${network.head}`, ["changes", network.head]),
      ". Click a block to open it, or a switch for its config.",
    ),
    h(
      "section.card",
      {},
      drawing(network.head, {}, query.block, (block) => (location.hash = address([], { block }))),
    ),
  ];
}

export async function switchPage(number, name) {
  const { switch: it, gsc, config } = await get(["changes", number, "switches", name]);
  const peer = (port) =>
    ["network", "cell"].includes(port.kind) && port.peer
      ? link(port.peer, ["changes", number, "switches", port.peer])
      : port.peer;
  const ports = (gsc?.ports ?? []).map((port) => [
    port.name,
    `${port.speed}G`,
    [peer(port), port.peer_port && ` port ${port.peer_port}`],
    port.unnumbered ? "unnumbered" : port.addresses.join(", "),
  ]);
  const facts = [
    it.role,
    `${it.platform} on ${it.hardware}`,
    it.asn ? `AS ${it.asn}` : "",
    ...it.loopbacks,
  ].filter(Boolean);
  return [
    h("h1", {}, it.name, " ", badge(it.state)),
    h(
      "p.faint",
      {},
      facts.join(" · "),
      " · in ",
      link(it.block || "the network", [], { block: it.block }),
      " · as of ",
      link(`change ${number}`, ["changes", number]),
    ),
    gsc &&
      card(
        count(ports.length, "port"),
        h("div.scroll", {}, table(["Port", "Speed", "Leads to", "Addresses"], ports)),
      ),
    Object.entries(config).map(([file, text]) => card(file, h("pre", {}, text))),
  ];
}
