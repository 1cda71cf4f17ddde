// A change's plan for one target: making it, approving it and starting it.

import { get, post } from "./api.js";
import {
  action,
  address,
  badge,
  card,
  count,
  diffText,
  fill,
  h,
  later,
  link,
  names,
  subject,
  table,
} from "./elements.js";

export function may(network, ...roles) {
  const allowed = roles.some((role) => network.token.roles.includes(role));
  return allowed ? {} : { disabled: true, title: `Needs the role ${roles.join(" or ")}` };
}

export const step = (wave) => [
  wave.action,
  " ",
  wave.canary && badge("note", "canary"),
  wave.work_order.length > 0 && badge("note", "recable"),
];

export const workOrder = (lines) =>
  h(
    "ol.scroll",
    {},
    lines.map((line) => h("li", {}, line)),
  );

export function planCard(network, change, first = network.targets[0].name) {
  const [body, outlet] = [h("div"), h("div")];
  const options = network.targets.map(({ name }) => h("option", { selected: name === first }, name));
  const choice = h("select", { onchange: load, ariaLabel: "Target" }, options);
  const show = (plan) => fill(body, details(network, plan, show));
  const make = async () => {
    const plan = await post(["targets", choice.value, "plan"], { change });
    network.targets.find(({ name }) => name === plan.target).deployed = plan.deployed;
    show(plan);
  };

  function load() {
    const none = (error) => {
      if (error.code !== "unknown-plan") throw error;
      return h(
        "p.faint",
        {},
        "There is no plan for this target yet. Making one reads the switches and writes to none.",
      );
    };
    fill(outlet);
    fill(
      body,
      later(
        get(["targets", choice.value, "plan"], { change }).then((plan) => details(network, plan, show), none),
      ),
    );
  }
  load();
  const button = action("Make a plan", outlet, make, may(network, "author", "approver", "operator"));
  return card("Plan", h("div.controls", {}, choice, button), outlet, body);
}

function details(network, plan, show) {
  const outlet = h("div");
  const { deployed } = network.targets.find(({ name }) => name === plan.target);
  const outdated = deployed !== plan.deployed;
  const named = { change: plan.change, plan: plan.plan };
  const consents = plan.needs.map((need) => h("input", { type: "checkbox", value: need.risk }));
  const approve = async () => show(await post(["targets", plan.target, "approve"], named));
  const start = async () => {
    const refused = new Set(consents.filter((box) => !box.checked).map((box) => box.value));
    const accept = consents.map((box) => box.value).filter((risk) => !refused.has(risk));
    await post(["targets", plan.target, "rollout"], { ...named, accept });
    location.hash = address(["targets", plan.target]);
  };
  const listed = (verb) => (each) =>
    h(
      "li",
      {},
      `${verb} `,
      link(`change ${each.change}`, ["changes", each.change]),
      ` by ${each.author}: ${subject(each.message)}`,
    );
  const odd = { Repairs: plan.repaired, Adopts: plan.adopted, Quarantines: plan.quarantined };
  const waves = plan.waves.map((wave) => [
    String(wave.number),
    step(wave),
    names(wave.switches, 4),
    wave.domain,
    wave.checked,
  ]);
  return [
    h(
      "p",
      {},
      "Plan ",
      h("code", {}, plan.plan.slice(0, 12)),
      ` takes ${plan.target} from ${plan.deployed ? `change ${plan.deployed}` : "nothing"} to change ${plan.change} in ${count(waves.length, "wave")}. The twin checked ${count(plan.states_checked, "state")}.`,
    ),
    h("ul", {}, plan.carries.map(listed("Carries")), plan.drops.map(listed("Undoes"))),
    waves.length > 0 &&
      h("div.scroll", {}, table(["Wave", "Step", "Switches", "Domain", "States checked"], waves)),
    plan.waves
      .filter((wave) => wave.work_order.length > 0)
      .map((wave) =>
        h("details", {}, h("summary", {}, `Work order for wave ${wave.number}`), workOrder(wave.work_order)),
      ),
    plan.emergency && h("p.warning", {}, `Emergency: ${plan.emergency}`),
    Object.entries(odd).map(([verb, list]) => list.length > 0 && h("p.warning", {}, `${verb} `, names(list))),
    plan.overwrites.map((each) =>
      h("div.entry", {}, h("h3", {}, `Overwrites config on ${each.switch}`), diffText(each.diff)),
    ),
    plan.engines_missing.length > 0 &&
      h("p.warning", {}, `Still needs a pass or a waiver from: ${plan.engines_missing.join(", ")}.`),
    plan.cautions.map((caution) => h("p.warning", {}, `Caution: ${caution}`)),
    plan.unseen.map((sentence) => h("p.warning", {}, sentence)),
    plan.needs.map((need, index) =>
      h("label.warning", {}, consents[index], ` I accept that ${need.detail}.`),
    ),
    h(
      "div.controls",
      {},
      outdated && h("span.faint", {}, `This plan is over: ${plan.target} now runs change ${deployed}.`),
      !outdated && action("Approve", outlet, approve, may(network, "approver")),
      !outdated &&
        action(`Roll out to ${plan.target}`, outlet, start, {
          className: "primary",
          ...may(network, "operator"),
        }),
      plan.approvers.length > 0 && badge("pass", `approved by ${plan.approvers.join(", ")}`),
      plan.unapproved.length > 0 && badge("paused", `change ${plan.unapproved.join(", ")} awaits approval`),
    ),
    outlet,
  ];
}
