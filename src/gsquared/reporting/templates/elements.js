// Building the page. Users' text only ever becomes a text node, an attribute or an encoded part of a link.

const byId = (id) => document.getElementById(id);
const present = (parts) => parts.flat(Infinity).filter(Boolean);

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const fill = (element, ...children) => element.replaceChildren(...present(children));
const quiet = (...children) => make("p", { class: "quiet" }, children);
const separated = (parts, between) => parts.map((part, at) => (at ? [between, part] : part));
const section = (id, heading, ...children) => make("section", { id }, make("h2", {}, heading), children);
const definitions = (terms) =>
  present(terms.map((term) => term && [make("dt", {}, term[0]), make("dd", {}, term.slice(1))]));

/** Text that may wrap after its underscores. */
const breakable = (text) => text.split(/(?<=_)/).map((part) => [part, make("wbr", {})]);

function addressOf(state) {
  return "#" + new URLSearchParams(Object.entries(state).filter(([, value]) => value));
}

const link = (state, ...children) => make("a", { href: addressOf(state) }, children);
const nameOf = (column) => report.columns[column].name;
const named = (column) => make("b", {}, breakable(nameOf(column)));
const columnLink = (column) => link({ column: nameOf(column) }, breakable(nameOf(column)));
const pairState = ({ x, y }) => ({ x: nameOf(x), y: nameOf(y) });

/** A table whose rows each lead to one view. On a narrow screen its cells stack, and are then labelled. */
function listingRow(fields, item, state) {
  const cells = fields.map((field, at) => {
    const content = field.cell(item);
    return make("td", { class: field.kind, "data-label": field.label }, at ? content : link(state, content));
  });
  const row = make("tr", {}, cells);
  row.addEventListener("click", (event) => {
    if (!event.target.closest("a") && getSelection().isCollapsed) row.querySelector("a").click();
  });
  return row;
}

function listing(fields, items, stateOf) {
  const headings = fields.map((field) => make("th", { class: field.kind, scope: "col" }, field.label));
  const rows = items.map((item) => listingRow(fields, item, stateOf(item)));
  return make(
    "table",
    { class: "listing" },
    make("thead", {}, make("tr", {}, headings)),
    make("tbody", {}, rows),
  );
}
