// A target's last rollout, kept up to date by following its events.

import { get, post } from "./api.js";
import {
  action,
  address,
  badge,
  card,
  count,
  fill,
  h,
  link,
  moment,
  names,
  problem,
  table,
} from "./elements.js";
import { may, step, workOrder } from "./plan.js";

const OPEN = ["running", "paused", "interrupted"];
const MOST_NAMED = 120; // switches; beyond this each is a small square
const PAUSE_MS = 400;
const WAIT_SECONDS = 5; // a controller that dies leaves no event, so look again now and then

export async function rolloutPage(network, target) {
  const [summary, controls, outlet, connection, waves, fleet, read] = Array.from({ length: 7 }, () =>
    h("div"),
  );
  let plan; // of the rollout on the page, so that a button cannot act on one that has replaced it
  const ask = (verb) => async () => show(await post(["targets", target, verb], { plan }));
  const confirmed = (work) => async () =>
    confirm(`Take every switch of ${target} back to what it ran before this rollout?`) && work();
  const operator = may(network, "operator");
  const buttons = {
    pause: action("Pause", outlet, ask("pause"), operator),
    resume: action("Resume", outlet, ask("resume"), operator),
    abort: action("Abort", outlet, confirmed(ask("abort")), { className: "danger", ...operator }),
  };
  const readSwitches = async () => {
    const status = await get(["targets", target, "status"]);
    const verdict = status.split ? badge("fail", "split version") : badge("pass", "one version");
    fill(
      read,
      card(
        ["Read from the switches ", verdict, h("span.faint", {}, moment(new Date().toISOString()))],
        versions(status),
      ),
    );
  };
  controls.className = "controls";
  fill(
    controls,
    Object.values(buttons),
    action("Read the switches", outlet, readSwitches, may(network, "author", "approver", "operator")),
  );

  let shown;
  function show(view) {
    if (shown === (shown = JSON.stringify(view))) return;
    plan = view.plan;
    buttons.pause.hidden = !["running", "interrupted"].includes(view.state);
    buttons.resume.hidden = !["paused", "interrupted"].includes(view.state);
    buttons.abort.hidden = !OPEN.includes(view.state);
    fill(summary, headline(view));
    fill(read);
    if (view.state === "none") return;
    const scrolled = waves.querySelector(".scroll")?.scrollTop ?? 0;
    fill(waves, waveCard(view));
    requestAnimationFrame(() => {
      const [list, running] = [".scroll", "[data-state=running]"].map((part) => waves.querySelector(part));
      list.scrollTop = running ? running.closest("tr").offsetTop - list.clientHeight / 2 : scrolled;
    });
    fill(fleet, card(["Switches ", h("span.faint", {}, "as the rollout last read them")], versions(view)));
  }

  async function follow(after) {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      if (!summary.isConnected) return;
      try {
        after = (await get(["events"], { target, after, wait: WAIT_SECONDS, limit: 200 })).next;
        show(await get(["targets", target, "rollout"]));
        fill(connection);
      } catch (error) {
        fill(connection, problem({ message: `This page is not up to date: ${error.message}` }));
      }
    }
  }

  const newest = (await get(["events"], { limit: 1 })).items[0]?.position ?? 0;
  show(await get(["targets", target, "rollout"]));
  follow(newest);
  return [connection, summary, controls, outlet, read, waves, fleet];
}

function headline(view) {
  if (view.state === "none") {
    return [
      h("h1", {}, view.target),
      h("p.faint", {}, "Nothing has been rolled out here. A rollout starts from a change's plan."),
    ];
  }
  const change = link(`change ${view.change}`, ["changes", view.change], { target: view.target });
  const deployed = view.deployed
    ? `change ${view.deployed} is the last that completed`
    : "no change has completed yet";
  return [
    h(
      "h1",
      {},
      "Rollout of ",
      change,
      ` to ${view.target} `,
      badge(view.state),
      view.undoing && badge("rolled-back", "going back"),
    ),
    h(
      "p.faint",
      {},
      `${view.actor} · ${moment(view.started)} · plan ${view.plan.slice(0, 12)} · ${deployed} · `,
      link("events", ["events"], { target: view.target, change: view.change }),
    ),
    view.reason && h("div.warning", {}, view.reason, view.help && h("p.faint", {}, view.help)),
    view.work_order.length > 0 && card("Work order", workOrder(view.work_order)),
    view.cautions.map((caution) => h("p.warning", {}, `Caution: ${caution}`)),
    view.faults.length > 0 && h("p.warning", {}, "Already so before the change: ", names(view.faults, 3)),
  ];
}

function waveCard({ waves }) {
  const passed = waves.filter((wave) => wave.state === "passed").length;
  const health = (wave) =>
    wave.checks.map((check) =>
      check.result === "fail"
        ? h("p", {}, badge("fail", check.name), check.detail)
        : Object.assign(
            badge(check.result, check.result === "pass" ? check.name : `${check.name}: not run`),
            { title: check.detail },
          ),
    );
  const rows = waves.map((wave) => [
    String(wave.number),
    badge(wave.state),
    h("span.tight", {}, step(wave)),
    names(wave.switches, 3),
    health(wave),
  ]);
  return card(
    ["Waves ", h("span.faint", {}, `${passed} of ${waves.length} passed`)],
    h("progress", { max: waves.length || 1, value: passed }),
    h("div.scroll", {}, table(["Wave", "State", "Step", "Switches", "Health"], rows)),
  );
}

function versions({ switches, change }) {
  const entries = Object.entries(switches);
  const notes = (view) =>
    [view.step, view.detail, ...["pending", "unsaved", "quarantined"].filter((flag) => view[flag])].filter(
      Boolean,
    );
  const version = (view) =>
    view.change ? `change ${view.change}` : view.state === "previous" ? "blank" : view.state;
  const tile = ([name, view]) => {
    const title = [name, version(view), ...notes(view)].join(", ");
    const href = address(["changes", view.change || change, "switches", name]);
    const element = h(
      "a.tile",
      { title, href },
      entries.length <= MOST_NAMED && [name, h("small", {}, [version(view), ...notes(view)].join(", "))],
    );
    element.dataset.state = view.pending ? "running" : view.state;
    return element;
  };
  const tally = Map.groupBy(entries, ([, view]) => view.state);
  const odd = entries.filter(([, view]) => ["other", "unreachable"].includes(view.state));
  return [
    h(
      "p",
      {},
      [...tally].map(([state, members]) => badge(state, count(members.length, state, state))),
    ),
    h(entries.length <= MOST_NAMED ? "div.tiles" : "div.tiles.dense", {}, entries.map(tile)),
    odd.length > 0 &&
      h(
        "div.scroll",
        {},
        table(
          ["Switch", "State", "Details"],
          odd.map(([name, view]) => [name, badge(view.state), notes(view).join("; ")]),
        ),
      ),
  ];
}
