// Builds the page from nodes. A string only ever becomes a text node, so nothing typed can become markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const count = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

export const moment = (time) => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

export const subject = (message) => message.split("\n")[0];

export function badge(state, text = state) {
  const element = h("span.badge", {}, text);
  element.dataset.state = state;
  return element;
}

export function link(text, path, query = {}) {
  return h("a", { href: address(path, query) }, text);
}

export function address(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#/${path.map(encodeURIComponent).join("/")}${given && `?${given}`}`;
}

export const row = (cells) =>
  h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );

export function table(headings, rows) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((heading) => h("th", {}, heading)),
    ),
  );
  return h("table", {}, head, h("tbody", {}, rows.map(row)));
}

export const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), children);

export function problem(error) {
  return h("div.problem", { role: "alert" }, error.message, error.help && h("p.faint", {}, error.help));
}

// A button that is disabled while it works, and shows in `outlet` why it failed.
export function action(label, outlet, work, properties = {}) {
  const button = h("button", { type: "button", ...properties }, label);
  button.onclick = async () => {
    button.disabled = true;
    fill(outlet);
    await work().catch((error) => fill(outlet, problem(error)));
    button.disabled = false;
  };
  return button;
}

// Stands in for content that is still on its way.
export function later(promise) {
  const element = h("div", { ariaBusy: "true" }, h("p.faint", {}, "Loading…"));
  promise.catch(problem).then((content) => (fill(element, content).ariaBusy = "false"));
  return element;
}

export function names(list, most = 6) {
  const element = h("span.names", {}, list.slice(0, most).join(", "));
  if (list.length > most) {
    const onclick = () => fill(element, list.join(", "));
    element.append(
      " ",
      h("button.quiet", { onclick }, `and ${(list.length - most).toLocaleString("en")} more`),
    );
  }
  return element;
}

export function diffText(text) {
  const style = { "+": ".added", "-": ".removed", "~": ".altered", "@": ".faint" };
  const lines = text.trimEnd().split("\n");
  return h(
    "pre.diff",
    {},
    lines.map((line) => h(`span${style[line[0]] ?? ""}`, {}, `${line}\n`)),
  );
}

// Calls `fetchPage(next)` for the first page, and again at each press of the button.
export async function paged(container, fetchPage, empty) {
  const outlet = h("div");
  let next;
  const more = action("Show more", outlet, load);
  async function load() {
    const page = await fetchPage(next);
    (container.tBodies?.[0] ?? container).append(...page.nodes);
    next = page.next;
    more.hidden = next === null;
    return page.nodes.length;
  }
  return (await load()) ? [container, more, outlet] : h("p.faint", {}, empty);
}
