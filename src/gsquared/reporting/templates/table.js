// The table of pairs: its search, its order and its export.

const PAGE = 25;
const SHORT_WORD = 2; // letters. Such a word is inside too many names, so it must start one of their words
const collator = new Intl.Collator("en", { numeric: true });
const folded = (text) =>
  text
    .toLowerCase()
    .replace(/[\s_]+/g, " ")
    .trim();
let listed = []; // the pairs that pass the filters, in order

/** For each word of a search: which columns and which shapes it finds. */
function searchTerms(query, loose) {
  const names = report.columns.map((column) => folded(column.name));
  const exact = (text) => ({ columns: names.map((name) => name === text), shapes: [], exact: true });
  if (!loose && names.includes(query)) return [exact(query)];
  return query.split(" ").map((word) => {
    if (!loose && word.length <= SHORT_WORD && names.includes(word)) return exact(word);
    const starts = (name) =>
      name.startsWith(word) || name.split(/[^\p{L}\p{N}]/u).some((part) => part.startsWith(word));
    const finds = word.length <= SHORT_WORD && /^[a-z]+$/.test(word) ? starts : (name) => name.includes(word);
    return {
      columns: names.map(finds),
      shapes: Object.keys(SHAPES).filter((shape) => folded(shape).split(/[ -]/).includes(word)),
    };
  });
}

/** The pairs that the screen's own options kept come first, until the reader looks for others. */
function shownOf(state) {
  return state.show ?? (report.asked && !state.column && !state.shape && !state.q ? "asked" : "all");
}

function pairsFor(state) {
  const show = shownOf(state);
  let found = show === "asked" && report.asked ? report.asked.map((place) => pairs[place]) : pairs;
  if (show === "related") found = found.filter((pair) => pair.related);
  if (show === "direct") found = present([...linkByEnds.keys()].map((ends) => pairByEnds.get(ends)));
  const column = columnByName.get(state.column);
  if (column !== undefined) found = found.filter((pair) => pair.x === column || pair.y === column);
  if (state.shape) found = found.filter((pair) => pair.shape === state.shape);
  const terms = folded(state.q ?? "") ? searchTerms(folded(state.q), state.loose) : [];
  for (const { columns, shapes } of terms)
    found = found.filter((pair) => columns[pair.x] || columns[pair.y] || shapes.includes(pair.shape));
  return { found, exact: terms.length === 1 && terms[0].exact };
}

/** Each has a `value` to sort by and a `cell` to show, and most have a `term` that explains them. */
function pairFields(fixed) {
  const name = (id, label, of) => ({
    id,
    label,
    kind: "name",
    value: (pair) => nameOf(of(pair)),
    cell: (pair) => breakable(nameOf(of(pair))),
  });
  const number = (
    id,
    label,
    term,
    value = (pair) => valueOf(pair, id),
    cell = (pair) => decimal(value(pair)),
  ) => hasColumn(id) && { id, label, term, kind: "number", value, cell };
  const lag = (pair) => (pair.x === fixed ? -pair.lag : pair.lag) || 0;
  const shapes = Object.entries(SHAPES)
    .filter(([shape]) => report.shapeCounts[shape])
    .map(([shape, meaning]) => `${capital(shape)}: ${meaning}.`);
  if (report.columns.some((column) => column.codes))
    shapes.push("Differs by code: one column’s numbers look like labels, so the pair has no direction.");
  const classes = hasColumn("classes")
    ? " A class in brackets, such as (paid=Yes), is the one whose share rises or falls."
    : "";
  return present([
    fixed === null
      ? [name("x", "First column", (pair) => pair.x), name("y", "Second column", (pair) => pair.y)]
      : name("x", "Column", (pair) => otherThan(fixed, pair)),
    {
      id: "shape",
      label: "Shape",
      kind: "shape",
      term: shapes.join(" ") + classes,
      value: shapeName,
      cell: (pair) => [shapeName(pair), cautions(pair)],
    },
    {
      id: "statistic",
      label: "Strength",
      kind: "meter",
      term: capital(strengthMeaning()),
      value: (pair) => pair.statistic && Math.abs(pair.statistic),
      cell: (pair) => strength(pair.statistic, report.tested && !pair.related ? null : undefined),
    },
    number(
      "x_explains_y",
      "Explains target",
      "How much of the target this column explains. Use it to judge a predictor.",
      (pair) => bothWays(pair)[0],
    ),
    number(
      "y_explains_x",
      "Target explains",
      `How much of this column the target explains. Where that is far more, the pair ${BACKWARDS}.`,
      (pair) => bothWays(pair)[1],
    ),
    number(
      "lag",
      "Lag",
      `The steps in time by which the ${fixed === null ? "first" : "listed"} column leads. Below 0, it follows.`,
      lag,
      (pair) => String(lag(pair)),
    ),
    number("pairwise", "Unadjusted", `The strength without allowing for ${report.given}.`),
    !hasColumn("x_explains_y") &&
      number(
        "r2",
        "Straight line",
        "The part of the strength that one straight line through the ranks captures (r²).",
      ),
    report.measure.others.map((id) => number(id, id, `The ${id} statistic.`)),
    number(
      "n",
      "Rows",
      "The rows that have both values.",
      (pair) => pair.n,
      (pair) => whole(pair.n),
    ),
    number(
      "qvalue",
      "q-value",
      "The share of flukes to expect among pairs with evidence this good. ≤ marks an upper bound.",
      undefined,
      (pair) => chance(valueOf(pair, "qvalue"), pair.bound),
    ),
  ]);
}

function sortedBy(found, field, descending) {
  const keyed = found.map((pair) => [field.value(pair), pair]);
  const texts = typeof keyed.find(([key]) => key !== null)?.[0] === "string";
  const rank =
    texts &&
    new Map([...new Set(keyed.map(([key]) => key))].sort(collator.compare).map((key, at) => [key, at]));
  const sign = descending ? -1 : 1;
  keyed.sort(([a], [b]) =>
    a === null || b === null
      ? (a === null) - (b === null)
      : sign * (rank ? rank.get(a) - rank.get(b) : a - b),
  );
  return keyed.map(([, pair]) => pair);
}

function sortHeading(field, state) {
  const sorted = state.sort === field.id;
  const largestFirst = sorted
    ? !state.down
    : ["number", "meter"].includes(field.kind) && field.id !== "qvalue";
  const button = make(
    "button",
    { type: "button", id: `sort-${field.id}`, title: field.term || null },
    field.label,
  );
  button.addEventListener("click", () => {
    amend({ sort: field.id, down: largestFirst && "1" });
    byId(button.id).focus();
  });
  return make(
    "th",
    {
      class: field.kind,
      scope: "col",
      "aria-sort": sorted ? (state.down ? "descending" : "ascending") : null,
    },
    button,
  );
}

function leftOutText() {
  const { pairs: every, discoveries } = report.totals;
  const related = discoveries - total(pairs, (pair) => pair.related);
  const others = every - pairs.length - related;
  return present([
    related > 0 &&
      `This page holds ${whole(discoveries - related)} of the ${whole(discoveries)} related pairs: the other ${whole(related)} are weaker, and were left out.`,
    !related && others > 0 && report.tested && "This page holds every related pair.",
    others > 0 &&
      `It leaves out ${counted(others, "pair")} that ${report.tested ? "were not found to be related" : "scored lower or were not asked for"}.`,
  ]).join(" ");
}

function showTable(state) {
  const fields = pairFields(report.target ?? columnByName.get(state.column) ?? null);
  const { found, exact } = pairsFor(state);
  const sortField = fields.find((field) => field.id === state.sort);
  const limit = Math.min(Number(state.limit) || PAGE, found.length);
  listed = sortField ? sortedBy(found, sortField, state.down) : found;
  if (byId("search").value !== (state.q ?? "")) byId("search").value = state.q ?? "";
  byId("shape").value = state.shape ?? "";
  byId("show").value = shownOf(state);
  fill(
    byId("table").tHead,
    make(
      "tr",
      {},
      fields.map((field) => sortHeading(field, state)),
    ),
  );
  fill(
    byId("table").tBodies[0],
    listed.slice(0, limit).map((pair) => listingRow(fields, pair, pairState(pair))),
  );
  byId("table").hidden = byId("export").disabled = !found.length;
  byId("more").hidden = limit === found.length;
  const first = limit < found.length ? `The first ${whole(limit)} of ` : "";
  const count = `${first}${counted(found.length, "pair")}${state.q ? ` for ${quoted(state.q)}` : ""}.`;
  fill(
    byId("count"),
    found.length ? count : `No pair here matches. ${leftOutText()}`,
    shownOf(state) === "asked" && [
      " These are the ones that the command asked for. ",
      link({ ...state, view: "pairs", show: "all" }, `Show all ${whole(pairs.length)}`),
      ".",
    ],
    exact && [
      " That is a column’s whole name. ",
      link({ ...state, view: "pairs", loose: "1" }, "Search inside other names too"),
      ".",
    ],
  );
  byId("left-out").textContent = found.length ? leftOutText() : "";
  const thin = listed.slice(0, limit).some((pair) => pair.thin) && [
    "Thin evidence",
    "The pair rests on a few rows, so its strength may be luck.",
  ];
  fill(byId("terms"), definitions([...fields.map((field) => field.term && [field.label, field.term]), thin]));
}

/** A spreadsheet would run text that starts like a formula, unless an apostrophe comes first. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${(/^(\s*[=+\-@]|[\t\r])/.test(value) ? "'" : "") + value.replaceAll('"', '""')}"`;
}

function exportTable() {
  const [, , ...names] = Object.keys(report.pairs.columns);
  const header = ["x", "y", ...names, ...(report.tested ? ["pvalue_is_upper_bound"] : [])];
  const row = (pair) =>
    [nameOf(pair.x), nameOf(pair.y), ...names.map((name) => valueOf(pair, name)), Boolean(pair.bound)].slice(
      0,
      header.length,
    );
  const lines = [header, ...listed.map(row)].map((cells) => `${cells.map(csvCell).join(",")}\r\n`);
  // Without the byte-order mark, Excel would not read the names as UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
  make("a", { href, download: "pairs.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function prepareTable() {
  const option = (value, text) => make("option", { value }, text);
  const shapes = Object.keys(SHAPES).filter((shape) => report.shapeCounts[shape]);
  fill(
    byId("shape"),
    option("", "Any shape"),
    shapes.map((shape) => option(shape, capital(shape))),
  );
  fill(
    byId("show"),
    option("all", "All pairs here"),
    report.tested && option("related", "Related pairs"),
    report.network && option("direct", "Direct links"),
    report.asked && option("asked", "Pairs asked for"),
  );
  byId("shape").hidden = !shapes.length;
  byId("show").hidden = byId("show").length < 2;
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("search").addEventListener("input", ({ target }) =>
    amend({ q: target.value, loose: null, limit: null }),
  );
  for (const id of ["shape", "show"])
    byId(id).addEventListener("change", ({ target }) => amend({ [id]: target.value, limit: null }));
  byId("export").addEventListener("click", exportTable);
  byId("more").addEventListener("click", () => {
    const shown = byId("table").tBodies[0].rows.length;
    amend({ limit: shown + Math.min(3 * shown, 1000) });
    byId("table").tBodies[0].rows[shown].querySelector("a").focus({ preventScroll: true });
  });
}
