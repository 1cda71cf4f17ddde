// A change under review: what it touches, how it differs, what the twin found, and its plan.

import { get } from "./api.js";
import {
  badge,
  card,
  count,
  diffText,
  fill,
  h,
  later,
  link,
  moment,
  names,
  paged,
  subject,
  table,
} from "./elements.js";
import { planCard } from "./plan.js";
import { drawing } from "./topology.js";

const LEVELS = { intent: "Intent", model: "Model", gsc: "Generic config", native: "Native config" };
const PAGE = 20;

export async function changePage(network, number, query) {
  const { change, is_head: isHead, deployed_on: deployedOn, waivers } = await get(["changes", number]);
  const accepted = change.state === "accepted";
  const body = change.message.slice(subject(change.message).length).trim();
  const facts = [
    change.author.name,
    moment(change.time),
    change.author.ticket,
    change.kind !== "intent" && change.kind,
  ];
  return [
    h("h1", {}, `Change ${number}: ${subject(change.message)}`),
    h(
      "p.faint",
      {},
      badge(change.state),
      isHead && badge("note", "head"),
      deployedOn.map((target) => badge("note", `on ${target}`)),
      facts.filter(Boolean).join(" · "),
      change.parent > 0 && [" · builds on ", link(`change ${change.parent}`, ["changes", change.parent])],
    ),
    body && h("p.message", {}, body),
    accepted ? touched(change) : card("Why it was rejected", h("pre.wrapped", {}, change.reason)),
    card("Differences", differences(number, accepted ? Object.keys(LEVELS) : ["intent"])),
    card("Twin", later(findings(change, waivers))),
    accepted && planCard(network, number, query.target),
  ];
}

function touched({ number, counts }) {
  const parts = [
    `${counts.changed.toLocaleString("en")} changed`,
    `${counts.added.toLocaleString("en")} added`,
    `${counts.removed.toLocaleString("en")} removed`,
  ];
  return card(
    ["Switches ", h("span.faint", {}, `${parts.join(", ")}; the lit ones are touched`)],
    drawing(number, { touched: true }),
  );
}

function differences(number, levels) {
  const panel = h("div", { role: "tabpanel" });
  const tabs = levels.map((level) =>
    h("button", { role: "tab", onclick: () => choose(level) }, LEVELS[level]),
  );
  function choose(level) {
    tabs.forEach((tab, index) => (tab.ariaSelected = String(levels[index] === level)));
    const fetchPage = async (offset = 0) => {
      const diff = await get(["changes", number, "diff"], { level, offset, limit: PAGE });
      return {
        nodes: diff[level].map((each) => entry(level, each)),
        next: offset + PAGE < diff.totals[level] ? offset + PAGE : null,
      };
    };
    fill(panel, later(paged(h("div"), fetchPage, "Nothing differs at this level.")));
  }
  choose(levels[0]);
  return [h("div.tabs", { role: "tablist" }, tabs), panel];
}

function entry(level, each) {
  if (level === "intent") return h("div.entry", {}, h("h3", {}, each.file), diffText(each.text));
  if (level === "model") {
    const title = h("h3", {}, badge(each.action), `${each.kind} ${each.name}`);
    return h("div.entry", {}, title, each.details.length > 0 && diffText(each.details.join("\n")));
  }
  const alike = each.switches.length > 1 && `${count(each.switches.length, "switch", "switches")} alike: `;
  const title = h(
    "h3",
    {},
    badge(each.action),
    each.impact && badge(each.impact),
    alike,
    names(each.switches),
  );
  return h("div.entry", {}, title, diffText(each.text));
}

async function findings(change, waivers) {
  const { reports } = await get(["changes", change.number, "reports"]);
  const drawn = change.state === "accepted" ? change.number : change.parent;
  const cells = (check) => [
    badge(check.result),
    h("span.tight", {}, check.name),
    [check.detail, check.counterexamples.map((each) => counterexample(each, drawn))],
  ];
  const failedFirst = (checks) => checks.toSorted((a, b) => (b.result === "fail") - (a.result === "fail"));
  return [
    reports.length === 0 && h("p.faint", {}, "The change was stopped before it reached the twin."),
    reports.map((report) => [
      h("h3", {}, badge(report.result), `Engine: ${report.engine}`),
      table(["Result", "Check", "Details"], failedFirst(report.checks).map(cells)),
      report.notes.map((note) => h("p.faint", {}, note)),
      report.not_modelled.length > 0 && h("p.faint", {}, `Not modelled: ${report.not_modelled.join("; ")}.`),
    ]),
    waivers.map((each) =>
      h(
        "p",
        {},
        badge("not-run", "waived"),
        `${each.engine} for ${each.target}, by ${each.actor.name}: ${each.reason}`,
      ),
    ),
  ];
}

function counterexample(example, drawn) {
  const picture = h("div");
  const onclick = () => fill(picture, picture.firstChild ? null : drawing(drawn, { light: example.path }));
  const hops = example.path.map((hop, index) => [index > 0 && " → ", h("code", {}, hop)]);
  return h(
    "div.counterexample",
    {},
    h("p", {}, example.failure && `With ${example.failure} down, `, example.summary),
    hops.length > 0 &&
      h("p.path", {}, "Path: ", hops, " ", drawn > 0 && h("button.quiet", { onclick }, "Draw it")),
    example.cause && h("p", {}, `Cause: ${example.cause}`),
    example.intent && h("p", {}, "Intent: ", h("code", {}, example.intent)),
    picture,
  );
}
