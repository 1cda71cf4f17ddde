// Signing in, the header, and which page an address shows.

import { get, signIn, signOut, signedIn } from "./api.js";
import { changePage } from "./change.js";
import { fill, h, later, link, problem } from "./elements.js";
import { changesPage, eventsPage } from "./history.js";
import { rolloutPage } from "./rollout.js";
import { switchPage, topologyPage } from "./topology.js";

const [header, main] = [document.querySelector("header"), document.querySelector("main")];
const brand = () => h("strong.brand", {}, "Netwright");
let turn = 0;

function page(network, [kind, name, , inner], query) {
  if (kind === "changes" && inner) return switchPage(Number(name), inner);
  if (kind === "changes")
    return name ? changePage(network, Number(name), query) : changesPage(network, query);
  if (kind === "events") return eventsPage(query);
  if (kind === "targets") return rolloutPage(network, name);
  return topologyPage(network, query);
}

function showHeader(network, [kind, name]) {
  const tab = (text, path, current) =>
    Object.assign(link(text, path), { ariaCurrent: current ? "page" : null });
  const onclick = () => (signOut(), show());
  fill(
    header,
    brand(),
    h(
      "nav",
      {},
      tab(network.network, [], !kind),
      tab("Changes", ["changes"], kind === "changes"),
      tab("Events", ["events"], kind === "events"),
      h("span.faint", {}, "Targets"),
      network.targets.map((each) =>
        tab(each.name, ["targets", each.name], kind === "targets" && name === each.name),
      ),
    ),
    h("span.who", {}, `${network.token.owner} (${network.token.roles.join(", ")})`),
    h("button.quiet", { onclick }, "Sign out"),
  );
}

function askForToken(error) {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[\\w\\-]+\\s*",
  });
  const onsubmit = (event) => (event.preventDefault(), signIn(input.value.trim()), show());
  const hint = h("p.faint", {}, "In the workspace, ", h("code", {}, "netwright token issue"), " prints one.");
  fill(header, brand());
  fill(
    main,
    h(
      "form.card.sign-in",
      { onsubmit },
      h("label", {}, "Token", input),
      h("button.primary", {}, "Sign in"),
      error,
      hint,
    ),
  );
  input.focus();
}

async function show() {
  const mine = ++turn;
  if (!signedIn()) return askForToken();
  main.ariaBusy = "true";
  try {
    const [path, search] = location.hash.slice(2).split("?");
    const parts = path.split("/").map(decodeURIComponent);
    const network = await get(["network"]);
    if (mine !== turn) return;
    showHeader(network, parts);
    fill(main, later(page(network, parts, Object.fromEntries(new URLSearchParams(search)))));
  } catch (error) {
    if (error.code !== "no-token") return fill(main, problem(error));
    signOut();
    askForToken(problem({ message: "That token is unknown, expired or revoked." }));
  } finally {
    main.ariaBusy = "false";
  }
}

addEventListener("hashchange", show);
show();
