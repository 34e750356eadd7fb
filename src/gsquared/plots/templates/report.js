"use strict";
const byId = (id) => document.getElementById(id);
const { columns, numeric, rows: coded, texts, level } = JSON.parse(byId("data").textContent);
const rows = coded.map((row) => row.map((cell, at) => (numeric[at] || cell === null ? cell : texts[cell])));
const noteAt = columns.indexOf("note");
const qvalueAt = columns.indexOf("qvalue");
const folded = (text) => text.toLowerCase().replaceAll("_", " ");
const searchable = new Map(rows.map((row) => [row, folded(row.filter((_, at) => !numeric[at] && at !== noteAt).join("\n"))]));
const collator = new Intl.Collator(undefined, { numeric: true });
const PAGE = 25;
let limit = PAGE;

function shown(value, name) {
  if (name === "n") return value.toLocaleString("en");
  if (value !== 0 && Math.abs(value) < 0.001 && name !== "r2" && name !== "nonlinearity") return value.toExponential(1);
  return value.toFixed(3);
}

function render() {
  const words = folded(byId("search").value).split(/\s+/);
  const isRelated = (row) => row[qvalueAt] !== null && row[qvalueAt] <= level;
  const found = rows.filter((row) => (!byId("related").checked || isRelated(row)) && words.every((word) => searchable.get(row).includes(word)));
  const body = document.createElement("tbody");
  const notes = [];
  for (const row of found.slice(0, limit)) {
    const line = body.insertRow();
    row.forEach((value, at) => {
      const cell = line.insertCell();
      if (value === null) return;
      if (at === noteAt) {
        if (!notes.includes(value)) notes.push(value);
        cell.title = value;
        cell.textContent = notes.indexOf(value) + 1;
      } else if (numeric[at]) {
        cell.textContent = shown(value, columns[at]);
      } else {
        for (const part of value.split(/(?<=_)/)) cell.append(part, document.createElement("wbr"));
      }
      cell.classList.toggle("number", numeric[at]);
    });
  }
  byId("table").tBodies[0].replaceWith(body);
  byId("notes").replaceChildren(...notes.map((text) => Object.assign(document.createElement("li"), { textContent: text })));
  byId("count").textContent = `Showing ${Math.min(limit, found.length).toLocaleString("en")} of ${found.length.toLocaleString("en")}`;
  byId("more").hidden = found.length <= limit;
}

function sortBy(at, heading) {
  const before = heading.getAttribute("aria-sort");
  const smallFirst = !numeric[at] || ["pvalue", "qvalue"].includes(columns[at]);
  const sign = (before ? before === "descending" : smallFirst) ? 1 : -1;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  rows.sort((a, b) => {
    if (a[at] === null || b[at] === null) return (a[at] === null) - (b[at] === null);
    return sign * (numeric[at] ? a[at] - b[at] : collator.compare(a[at], b[at]));
  });
  render();
}

const headings = byId("table").tHead.insertRow();
columns.forEach((name, at) => {
  const heading = headings.appendChild(document.createElement("th"));
  heading.classList.toggle("number", numeric[at]);
  heading.appendChild(Object.assign(document.createElement("button"), { type: "button", textContent: name }));
  heading.addEventListener("click", () => sortBy(at, heading));
});
for (const id of ["search", "related"]) {
  byId(id).addEventListener("input", () => {
    limit = PAGE;
    render();
  });
}
byId("more").addEventListener("click", () => {
  limit *= 4;
  render();
});
render();
