// The findings, in the order that a reader needs them.

const LEADING = 8;
const CLUSTERS_SHOWN = 5;

function shapeChips(counts, state) {
  const found = Object.entries(counts).filter(([, count]) => count);
  return found.map(([shape, count]) =>
    make(
      "a",
      { href: addressOf({ ...state, shape }), title: capital(SHAPES[shape]) },
      make("b", {}, whole(count)),
      ` ${shape}`,
    ),
  );
}

function driverRemarks({ partners, standIns }) {
  return [
    partners.length > 0 &&
      make("div", { class: "quiet" }, "Its effect changes with ", breakable(partners.join(", ")), "."),
    standIns.length > 0 &&
      make(
        "div",
        { class: "quiet" },
        "In its place you could use ",
        separated(standIns.map(columnLink), ", "),
        ".",
      ),
  ];
}

function driversSection() {
  if (!report.drivers) return null;
  const heading = ["What drives ", breakable(nameOf(report.target))];
  if (!report.drivers.length)
    return section("drivers", heading, make("p", {}, "No column explains more of it than chance would."));
  const bar = (share) =>
    make("span", { class: "bar", "aria-hidden": "true" }, make("span", { style: `width:${100 * share}%` }));
  const fields = [
    { label: "Driver", kind: "name", cell: (driver) => breakable(nameOf(driver.column)) },
    {
      label: "Effect, with the others held level",
      kind: "shape wide",
      cell: (driver) => [driverShape(driver), driverRemarks(driver)],
    },
    {
      label: "Adds",
      kind: "meter",
      cell: ({ gain }) =>
        make("span", { class: `strength ${strengthWord(gain).replace(" ", "-")}` }, bar(gain), percent(gain)),
    },
    { label: "Total so far", kind: "number", cell: (driver) => percent(driver.total) },
  ];
  const drawn = report.drivers.filter((driver) => driver.picture);
  return section(
    "drivers",
    heading,
    quiet(
      "A driver is a column that helps to predict ",
      named(report.target),
      " beyond the drivers above it. “Adds” is the further share that it explains, in rows that were held back as a check.",
    ),
    listing(fields, report.drivers, (driver) => pairState({ x: driver.column, y: report.target })),
    drawn.length > 0 && [
      make("div", { class: "gallery" }, drawn.map(effectCard)),
      quiet(
        effectKey(drawn[0]),
        drawn.length < report.drivers.length && ` Only the first ${drawn.length} drivers are drawn.`,
      ),
    ],
  );
}

function clusterItem(cluster) {
  const [first, rest] = [cluster.slice(0, 6), cluster.slice(6)];
  const names = (columns) => separated(columns.map(columnLink), " ");
  return make(
    "li",
    {},
    names(first),
    rest.length > 0 &&
      make("details", {}, make("summary", {}, `and ${whole(rest.length)} more`), names(rest)),
  );
}

function clustersSection() {
  const { clusters, clusterCount } = report;
  if (!clusters.length) return null;
  const list = (some) => make("ul", { class: "clusters" }, some.map(clusterItem));
  const rest = clusters.slice(CLUSTERS_SHOWN);
  return section(
    "duplicates",
    "Columns that say much the same",
    quiet(
      `${counted(clusterCount, "group")} of near-duplicates: each column is all but fixed by another in its group. One of each is often enough.`,
    ),
    list(clusters.slice(0, CLUSTERS_SHOWN)),
    rest.length > 0 &&
      make(
        "details",
        {},
        make(
          "summary",
          {},
          counted(rest.length, clusterCount > clusters.length ? "next group" : "smaller group"),
        ),
        list(rest),
      ),
  );
}

function networkSection() {
  const network = report.network;
  if (!network) return null;
  const fields = [
    { label: "First column", kind: "name", cell: (each) => breakable(nameOf(each.x)) },
    { label: "Second column", kind: "name", cell: (each) => breakable(nameOf(each.y)) },
    { label: "Shape, others held level", kind: "shape", cell: linkShape },
    {
      label: "Strength that remains",
      kind: "meter",
      cell: (each) => strength(each.statistic, each.statistic),
    },
  ];
  return section(
    "links",
    "Direct links",
    quiet(
      "Many pairs are related only through a third column. A direct link is one that no other columns explain away. ",
      `Leaving out the faintest, there ${network.count === 1 ? "is" : "are"} ${whole(network.count)}. `,
      network.drawn.length < network.count &&
        `The picture has the strongest ${network.drawn.length}${network.drawn.at(-1) >= network.drawn.length ? " that join three columns or more" : ""}. `,
      report.clusters.length > 0 && "One column stands for each group of near-duplicates.",
    ),
    networkChart(network),
    listing(fields, network.links.slice(0, LEADING), pairState),
    network.count > LEADING &&
      make(
        "p",
        { class: "onward" },
        link({ view: "pairs", show: "direct" }, "List the directly linked pairs"),
      ),
  );
}

const linkShape = (each) => each.shape + (each.classes ? ` (${each.classes})` : "");

function highlightSections() {
  const [missed, strongest] = [report.missed, report.strongest].map((places) =>
    gallery((places ?? []).map((place) => pairs[place])),
  );
  const chanceOnly = !report.totals.discoveries;
  const heading = chanceOnly
    ? "The highest scores"
    : report.target === null
      ? "The strongest pairs"
      : ["The strongest pairs with ", breakable(nameOf(report.target))];
  const remark = chanceOnly
    ? "These may be no more than chance."
    : report.target !== null
      ? "Each column by itself, whether or not it adds to the others."
      : missed || report.clusters.length
        ? "Apart from those above."
        : "";
  return [
    missed &&
      section(
        "missed",
        "What correlation would miss",
        quiet("The usual correlation sees only steady rises and falls. ", byId("findings").dataset.missed),
        missed,
      ),
    strongest && section("strongest", heading, quiet(remark, ` Strength is ${strengthMeaning()}`), strongest),
  ];
}

function prepareSummary() {
  fill(byId("shapes"), shapeChips(report.shapeCounts, { view: "pairs" }));
  fill(
    byId("findings"),
    driversSection(),
    clustersSection(),
    networkSection(),
    highlightSections(),
    heatMapSection(),
  );
}
