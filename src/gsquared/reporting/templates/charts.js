// Drawing with Plotly. Columns' names stay in the page around a chart, where they can wrap.

const [BLUE, ORANGE, GREY, INK] = ["#0072b2", "#d55e00", "#8a8a8a", "#1c2329"];
const LINE_COLOURS = [ORANGE, INK, "#009e73", "#cc79a7", "#e69f00"];
const MOST_CIRCLES = 500; // more cells than this are shaded
const undrawn = new Set();
const figureOf = new WeakMap();
const drawnOf = new WeakMap(); // a promise that Plotly has finished with the element

/** Plotly reads some HTML in its labels. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const cut = (text, most) =>
  text.length > most
    ? `${text.slice(0, Math.ceil(most / 2))}…${text.slice(text.length - Math.floor(most / 2) + 1)}`
    : text;

/** An element that is drawn soon after it is shown. `figure` takes its width and height. */
function chart(description, figure) {
  const element = make("div", { class: "chart", role: "img", "aria-label": description });
  figureOf.set(element, figure);
  undrawn.add(element);
  return element;
}

function draw(element) {
  undrawn.delete(element);
  const [width, height] = [element.clientWidth, element.clientHeight];
  const { traces, layout, onClick, hover } = figureOf.get(element)(width, height);
  const common = {
    width,
    height,
    showlegend: false,
    dragmode: false,
    hovermode: "closest",
    paper_bgcolor: "#fff",
    plot_bgcolor: "#fff",
  };
  const font = { family: "system-ui, sans-serif", size: width > 420 ? 13 : 11, color: INK };
  const first = !element.classList.contains("js-plotly-plot");
  drawnOf.set(
    element,
    Plotly.react(
      element,
      traces,
      { ...common, font, ...layout },
      { staticPlot: !hover, displayModeBar: false },
    ),
  );
  // With a view box a chart scales to the paper, which has no time to draw it again.
  for (const svg of element.querySelectorAll(".main-svg"))
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  if (onClick && first) element.on("plotly_click", ({ points }) => onClick(points[0]));
  element.dataset.width = width;
}

let drawing = null;

/** One chart at a time, so that the page answers meanwhile; or all at once, for printing. */
function drawShown(atOnce = false) {
  clearTimeout(drawing);
  if (!window.Plotly) return;
  for (const element of undrawn) {
    if (!element.isConnected) undrawn.delete(element);
    else if (element.clientWidth) {
      draw(element);
      if (!atOnce) return void (drawing = setTimeout(drawShown));
    }
  }
}

function discardCharts(container) {
  for (const element of container.querySelectorAll(".js-plotly-plot"))
    drawnOf.get(element).then(() => Plotly.purge(element));
}

function redrawResized() {
  for (const element of document.querySelectorAll(".chart[data-width]")) {
    if (element.clientWidth && Math.abs(element.clientWidth - element.dataset.width) > 1)
      undrawn.add(element);
  }
  drawShown();
}

/** `length` is the axis's own, in pixels. Ticks that would crowd are thinned, but levels are slanted. */
function axisLayout({ ticks, labels, levels }, [low, high], length, upright) {
  const [small, spacing] = [length < 360, levels ? 0.5 / Math.max(ticks.length - 1, 1) : 0];
  const margin = Math.max(0.06 * (high - low), spacing, 0.02);
  const range = [low - margin, high + margin];
  let shown = ticks
    .map((at, index) => [at, cut(labels[index], small ? 14 : 24)])
    .filter(([at]) => at >= range[0] && at <= range[1]);
  const room = (a, b) => (upright ? 13 : (a[1].length + b[1].length) * (small ? 3.3 : 3.9) + 5);
  const crowded = () =>
    shown.some(
      (tick, at) =>
        at && ((tick[0] - shown[at - 1][0]) * length) / (range[1] - range[0]) < room(tick, shown[at - 1]),
    );
  while (!levels && crowded()) shown = shown.filter((_, at) => at % 2 === 0);
  return {
    type: "linear",
    range,
    tickvals: shown.map(([at]) => at),
    ticktext: shown.map(([, label]) => plain(label)),
    tickangle: !upright && crowded() ? -45 : 0,
    ticklabeloverflow: "allow",
    ticks: "outside",
    ticklen: 3,
    automargin: true,
    fixedrange: true,
    showgrid: false,
    zeroline: false,
    showline: true,
    linecolor: GREY,
  };
}

const MARGIN = { l: 36, r: 14, t: 6, b: 24 };
const UNMARKED = { type: "scatter", mode: "lines", hoverinfo: "skip" };
const band = (x, y, colour) => ({
  ...UNMARKED,
  x,
  y,
  fill: "toself",
  fillcolor: `${colour}26`,
  line: { width: 0 },
});

function circles({ cells }, room) {
  const most = Math.max(...cells.map((cell) => cell.count));
  const widest = Math.min(room, (room / 3.2) * Math.sqrt(most));
  const size = cells.map((cell) => Math.max(widest * Math.sqrt(cell.count / most), 2.5));
  return {
    type: "scatter",
    mode: "markers",
    x: cells.map((cell) => cell.at),
    y: cells.map((cell) => cell.height),
    text: cells.map((cell) => counted(cell.count, "row")),
    hoverinfo: "text",
    marker: { size, color: BLUE, opacity: 0.7, line: { width: 0 } },
  };
}

function shades({ cells, predictor, response, sideways }) {
  const blank = () => response.centres.map(() => predictor.centres.map(() => null));
  const [z, text] = [blank(), blank()];
  for (const { bin, responseBin, count } of cells)
    [z[responseBin][bin], text[responseBin][bin]] = [Math.log(count), counted(count, "row")];
  const colorscale = ["#dcecf7", "#a9d1ea", "#66afdb", "#1b82bd"].map((colour, at) => [at / 3, colour]);
  const shading = {
    colorscale,
    zmin: 0,
    zmax: Math.log(Math.max(2, ...cells.map((cell) => cell.count))),
    showscale: false,
  };
  return {
    type: "heatmap",
    x: predictor.centres,
    y: response.centres,
    z,
    text,
    transpose: sideways,
    hoverinfo: "text",
    hoverongaps: false,
    ...shading,
  };
}

const isShaded = ({ cells, predictor, response }) =>
  cells.length > MOST_CIRCLES && !predictor.levels && !response.levels;

function pairFigure(picture, hover) {
  const { predictor, response, cells, lines, sideways } = picture;
  return (width, height) => {
    const spans = [extent(cells.map((cell) => cell.at)), extent(cells.map((cell) => cell.height))];
    const lengths = sideways ? [height - 30, width - 50] : [width - 50, height - 30];
    const each = [predictor, response].map(
      (axis, side) =>
        lengths[side] / axis.centres.filter((at) => at >= spans[side][0] && at <= spans[side][1]).length,
    );
    const room = Math.min(Math.max(1.5 * Math.min(...each), width / 22), width / 11);
    const path = (of) => lines.flatMap((line) => [...of(line), null]);
    const around = (low, high) => [...low, ...[...high].reverse()];
    const traces = present([
      isShaded(picture) ? shades(picture) : circles(picture, room),
      !showsShare(picture) &&
        band(
          path(({ places }) => around(places, places)),
          path(({ heights, sds }) =>
            around(
              heights.map((each, at) => each - sds[at]),
              heights.map((each, at) => each + sds[at]),
            ),
          ),
          ORANGE,
        ),
      {
        ...UNMARKED,
        x: path((line) => line.places),
        y: path((line) => line.heights),
        line: { color: ORANGE, width: hover ? 3 : 2 },
      },
    ]);
    const [along, against] = [predictor, response].map((axis, side) => {
      const few = axis.discrete && axis.centres.length <= 5 ? 0.1 : 0;
      return axisLayout(
        axis,
        [spans[side][0] - few, spans[side][1] + few],
        lengths[side],
        sideways === !side,
      );
    });
    if (!sideways) return { traces, hover, layout: { margin: MARGIN, xaxis: along, yaxis: against } };
    return {
      traces: traces.map((trace) => ({ ...trace, x: trace.y, y: trace.x })),
      hover,
      layout: { margin: MARGIN, xaxis: against, yaxis: along },
    };
  };
}

function effectFigure({ lines, across, up }) {
  return (width, height) => {
    const traces = lines.flatMap(({ at, low, middle, high }, index) => {
      const color = LINE_COLOURS[index];
      const means = {
        ...UNMARKED,
        x: at,
        y: middle,
        marker: { color, size: across.levels ? 8 : 5 },
        line: { color, width: 2 },
      };
      if (!across.levels)
        return [
          band([...at, ...[...at].reverse()], [...low, ...[...high].reverse()], color),
          { ...means, mode: "lines+markers" },
        ];
      const reach = {
        array: high.map((top, i) => top - middle[i]),
        arrayminus: low.map((foot, i) => middle[i] - foot),
      };
      return [
        {
          ...means,
          mode: "markers",
          error_y: { ...reach, symmetric: false, color: `${color}55`, thickness: 4, width: 0 },
        },
      ];
    });
    const shares = up.shares && { tickvals: undefined, ticktext: undefined, tickformat: ".0%", nticks: 6 };
    const yaxis = { ...axisLayout({ ticks: [], labels: [], ...up }, up.range, height - 30, true), ...shares };
    const xaxis = axisLayout(across, extent(lines.flatMap((line) => line.at)), width - 50, false);
    return { traces, layout: { margin: MARGIN, xaxis, yaxis } };
  };
}
