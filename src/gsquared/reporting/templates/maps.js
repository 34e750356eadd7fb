// The heat map, and the network of direct links.

const FEW_IN_MAP = 14; // cells are then wide enough for their numbers
const LINK_COLOURS = {
  increasing: BLUE,
  decreasing: ORANGE,
  "near-duplicate": "#009e73",
  "another shape": GREY,
};
const HALO = "1px 1px 1px #fff, -1px -1px 1px #fff, 1px -1px 1px #fff, -1px 1px 1px #fff";
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function heatCell(pair, largest, numbered) {
  if (!pair || pair.statistic === null) return make("td", {});
  const counts = pair.related || !report.tested;
  const depth = counts ? 0.07 + (0.93 * Math.abs(pair.statistic)) / largest : 0;
  const colour = `rgb(${report.measure.signed && pair.statistic < 0 ? "179 71 0" : "0 82 140"} / ${depth.toFixed(2)})`;
  const title = `${nameOf(pair.x)} and ${nameOf(pair.y)}: ${shapeName(pair)}, ${decimal(pair.statistic)}`;
  const style = `background:${colour};color:${depth > 0.6 ? "#fff" : INK}`;
  return make(
    "td",
    {},
    make(
      "a",
      { href: addressOf(pairState(pair)), title, "aria-label": title, tabindex: -1, style },
      numbered && counts && make("span", {}, decimal(pair.statistic)),
    ),
  );
}

/** The map is one stop for the Tab key, and the arrows move within it. */
function moveInMap(event) {
  const step = ARROWS[event.key];
  const cell = event.target.closest("td");
  if (!step || !cell || event.altKey || event.metaKey) return;
  event.preventDefault();
  let [row, column] = [cell.parentNode.rowIndex, cell.cellIndex];
  for (let next; (next = event.currentTarget.rows[(row += step[0])]?.cells[(column += step[1])]);) {
    const target = next.querySelector("td > a");
    if (!target) continue;
    [event.target.tabIndex, target.tabIndex] = [-1, 0];
    return target.focus();
  }
}

function heatMapSection() {
  const [rows, columns] = report.heatMap ?? [];
  if (!rows) return null;
  const square = rows.every((column, at) => column === columns[at]);
  const grid = rows.map((x) => columns.map((y) => pairByEnds.get(endsOf({ x, y }))));
  const strongest = Math.max(...present(grid).map((pair) => Math.abs(pair.statistic)));
  const [largest, few] = [report.measure.power ? 1 : strongest || 1, columns.length <= FEW_IN_MAP];
  const label = (column) =>
    make(
      "a",
      { href: addressOf({ column: nameOf(column) }), title: nameOf(column), tabindex: -1 },
      cut(nameOf(column), 48),
    );
  const headings = columns.map((column, at) =>
    make(
      "th",
      { scope: "col", class: square ? null : "turned", title: nameOf(column) },
      square ? at + 1 : label(column),
    ),
  );
  const lines = rows.map((x, at) =>
    make(
      "tr",
      {},
      make("th", { scope: "row" }, make("div", {}, label(x), square && make("span", {}, at + 1))),
      grid[at].map((pair, to) =>
        x === columns[to] ? make("td", { class: "self" }) : heatCell(pair, largest, few),
      ),
    ),
  );
  const longest = Math.min(Math.max(...rows.map((column) => nameOf(column).length)), 48);
  const style = `--columns:${columns.length};--cell:${few ? 52 : 26}px;--label:${34 + 7 * longest}px`;
  const table = make(
    "table",
    { class: `heat${few ? " few" : ""}`, style },
    make("tr", {}, make("th", {}), headings),
    lines,
  );
  table.addEventListener("keydown", moveInMap);
  table.querySelector("td > a")?.setAttribute("tabindex", 0);
  const shown = new Set([...rows, ...columns]).size;
  return section(
    "map",
    "Which columns go together",
    quiet(
      shown < report.columns.length && `These are ${whole(shown)} columns from the leading pairs. `,
      `Darker is stronger${report.measure.signed ? ", and orange is negative" : ""}. A blank pair was ${report.tested ? "not found to be related, or was " : ""}left out. `,
      square && "The numbers along the top are those of the rows. ",
      "Click a cell for its picture, or move with the arrow keys.",
    ),
    table,
  );
}

const linkKind = (each) => (each.shape in LINK_COLOURS ? each.shape : "another shape");

function nodeLabel(name) {
  const lines = [""];
  for (const word of cut(name, 54).split(/(?<=[_ ])/)) {
    if (lines.at(-1) && (lines.at(-1) + word).length > 20) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines.map(plain).join("<br>");
}

function networkChart({ links, drawn, places }) {
  const shown = drawn.map((place) => links[place]);
  const nodes = Object.keys(places).map(Number);
  const [across, up] = [0, 1].map((side) => extent(nodes.map((node) => places[node][side])));
  const ranges = [
    [across[0] - 0.55, across[1] + 0.55],
    [up[0] - 0.2, up[1] + 0.55],
  ];
  const between = (each, side, share) => places[each.x][side] * (1 - share) + places[each.y][side] * share;
  // Plotly finds clicks only at points, so each link has unseen ones along it.
  const spots = shown.flatMap((each) => [0.2, 0.35, 0.5, 0.65, 0.8].map((share) => ({ each, share })));
  const points = (items, at, text, marker) => ({
    type: "scatter",
    mode: "markers",
    x: items.map((item) => at(item, 0)),
    y: items.map((item) => at(item, 1)),
    hovertext: items.map(text),
    hoverinfo: "text",
    marker,
  });
  const element = chart("The direct links as a network. The table below it lists them.", (width) => ({
    hover: true,
    traces: [
      ...shown.map((each) => ({
        ...UNMARKED,
        x: [0, 1].map((end) => between(each, 0, end)),
        y: [0, 1].map((end) => between(each, 1, end)),
        opacity: 0.65,
        line: { color: LINK_COLOURS[linkKind(each)], width: 1 + 6 * each.statistic },
      })),
      points(
        spots,
        ({ each, share }, side) => between(each, side, share),
        ({ each }) =>
          `${plain(cut(nameOf(each.x), 60))}<br>${plain(cut(nameOf(each.y), 60))}<br>${each.shape}, ${decimal(each.statistic)}`,
        { size: 12, opacity: 0, color: INK },
      ),
      {
        ...points(
          nodes,
          (node, side) => places[node][side],
          (node) => plain(cut(nameOf(node), 90)),
          { size: 9, color: INK },
        ),
        mode: "markers+text",
        text: nodes.map((node) => nodeLabel(nameOf(node))),
        textposition: "top center",
        textfont: { size: nodes.length > 16 || width < 420 ? 10 : 12, shadow: HALO },
        cliponaxis: false,
      },
    ],
    layout: {
      margin: { l: 0, r: 0, t: 0, b: 0 },
      xaxis: { visible: false, fixedrange: true, range: ranges[0] },
      yaxis: { visible: false, fixedrange: true, range: ranges[1] },
    },
    onClick: ({ curveNumber, pointNumber }) =>
      go(
        addressOf(
          curveNumber === shown.length
            ? pairState(spots[pointNumber].each)
            : { column: nameOf(nodes[pointNumber]) },
        ),
      ),
  }));
  const [width, height] = ranges.map(([low, high]) => high - low);
  const perLink = Math.max(
    6 * Math.min(Math.max(...nodes.map((node) => nameOf(node).length)), 21),
    nodes.length > 8 ? 80 : 50,
  );
  element.style = `aspect-ratio:${width / height};--least:${Math.round((nodes.length > 16 ? 1 : 0.7) * perLink * width)}px;max-width:${Math.round(Math.max(nodes.length > 8 ? 170 : 120, 1.4 * perLink) * width)}px`;
  const kinds = Object.keys(LINK_COLOURS).filter((kind) => shown.some((each) => linkKind(each) === kind));
  return [
    make("div", { class: "network" }, element),
    quiet(
      kinds.map((kind) => make("span", { class: "key", style: `border-color:${LINK_COLOURS[kind]}` }, kind)),
      "Thicker is stronger. Click a line for that pair, or a dot for that column.",
    ),
  ];
}
