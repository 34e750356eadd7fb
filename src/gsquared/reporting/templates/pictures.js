// From a pair's counts to what is drawn: the cells, and a line through each slice.

const MOST_APART = 6; // more slices than this are joined into one line
const PARTS = 6;
const CLEAR_TURN = 0.15; // of a line's range
const STRAY_SHARE = 0.002;

const total = (items, of) => items.reduce((sum, item) => sum + of(item), 0);
const showsShare = ({ response }) => Boolean(response.discrete) && response.centres.length === 2;
const rowsIn = (cells) => total(cells, (cell) => cell.count);
const extent = (values) =>
  values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

/** Each cell has a bin of the predictor (`bin`), its place (`at`), the response's place and a count. */
function pictureOf(pair) {
  if (!pair.stored) return null;
  const { arrays, axes } = report.pictures;
  const { number, firstCell, firstSlice } = pair.stored;
  const x = { column: pair.x, ...axes[arrays.xAxes[number]] };
  const y = { column: pair.y, lag: pair.lag, ...axes[arrays.yAxes[number]] };
  const [predictor, response] = arrays.alongY[number] ? [y, x] : [x, y];
  const height = (y.levels ?? y.centres).length;
  const cells = [];
  for (let at = firstCell, index = 0; at < firstCell + arrays.cellsEach[number]; at++) {
    index += arrays.cellGaps[at];
    const bins = [Math.floor(index / height), index % height];
    const [bin, responseBin] = predictor === x ? bins : bins.reverse();
    cells.push({ bin, responseBin, count: arrays.counts[at] });
  }
  if (response.levels) placeLevels(response, cells, "responseBin", (cell) => cell.responseBin);
  for (const cell of cells) cell.height = response.centres[cell.responseBin];
  if (predictor.levels) placeLevels(predictor, cells, "bin", (cell) => cell.height);
  for (const cell of cells) cell.at = predictor.centres[cell.bin];
  const bins = groupedBy(cells, "bin").sort((a, b) => a[0].at - b[0].at);
  const sizes = arrays.slices.subarray(firstSlice, firstSlice + arrays.slicesEach[number]);
  const picture = {
    predictor,
    response,
    cells,
    bins,
    rows: rowsIn(cells),
    sideways: predictor.column === report.target,
  };
  return {
    ...picture,
    lines: response.levels ? [] : linesOf(picture, sizes, pair.related ? shapeOf(pair) : null),
  };
}

/** The fitted slices; or plain means, where the slices as drawn would not show the shape that is named. */
function linesOf(picture, sizes, shape) {
  const { bins, rows, predictor } = picture;
  const reach = 0.42 * Math.min(0.2, ...bins.slice(1).map((bin, at) => bin[0].at - bins[at][0].at));
  if (predictor.levels) return bins.map((bin) => lineThrough(bin, reach));
  // A straight line through a share would run past 0 or 1.
  if (showsShare(picture))
    return [
      joined(equalParts(picture, Math.min(Math.max(Math.round(rows / 30), 4), 2 * PARTS)).map(meanPoint)),
    ];
  const strays = strayCells(bins, rows);
  const slices = sliced(bins, sizes)
    .map((slice) => slice.filter((cell) => !strays.has(cell)))
    .filter((slice) => slice.length);
  const fitted =
    slices.length > MOST_APART || bins.length === 2
      ? [joined(slices.map((slice) => lineThrough(slice, 0)))]
      : slices.map((slice) => lineThrough(slice, reach));
  if (
    showsShape(
      fitted.flatMap((line) => line.heights),
      shape,
      picture,
    )
  )
    return fitted;
  return [joined(equalParts(picture, shape === "oscillating" ? 2 * PARTS : PARTS).map(meanPoint))];
}

function showsShape(heights, shape, picture) {
  const [dip, peak] = turnsIn(heights);
  const [rise, [low, high]] = [heights.at(-1) - heights[0], extent(heights)];
  if (shape === "increasing" || shape === "decreasing")
    return (shape === "increasing" ? rise : -rise) > Math.max(dip, peak);
  if (shape === "oscillating") return Math.min(dip, peak) > CLEAR_TURN * (high - low);
  if (shape === "U or hump")
    return { 1: peak, 0: Math.max(dip, peak), "-1": dip }[turnOf(picture)] > CLEAR_TURN * (high - low);
  return true;
}

/** Those of the outermost bins of a long table, whose few rows would swing a line far. */
function strayCells(bins, rows) {
  const strays = new Set();
  for (const inwards of [bins, [...bins].reverse()]) {
    let held = 0;
    for (const bin of inwards)
      if ((held += rowsIn(bin)) <= STRAY_SHARE * rows) bin.forEach((cell) => strays.add(cell));
  }
  return strays;
}

function groupedBy(cells, key) {
  const groups = new Map();
  for (const cell of cells) groups.get(cell[key])?.push(cell) ?? groups.set(cell[key], [cell]);
  return [...groups.values()];
}

const meanOf = (cells, of) => total(cells, (cell) => cell.count * of(cell)) / rowsIn(cells);

/** The levels that hold rows, evenly spaced in the order of a mean. A target's keep one order throughout. */
function placeLevels(axis, cells, key, of) {
  const order = groupedBy(cells, key).sort((a, b) => meanOf(a, of) - meanOf(b, of));
  axis.ranked = order.map((group) => axis.levels[group[0][key]]);
  if (axis.column === report.target) order.sort((a, b) => a[0][key] - b[0][key]);
  axis.centres = [];
  axis.ticks = order.map((group, at) => (axis.centres[group[0][key]] = at / Math.max(order.length - 1, 1)));
  axis.labels = order.map((group) => axis.levels[group[0][key]]);
}

/** A bin that a cut runs through goes to the slice that holds its middle row. */
function sliced(bins, sizes) {
  const slices = [[]];
  let [before, next, end] = [0, 0, sizes[0] ?? Infinity];
  for (const bin of bins) {
    const rows = rowsIn(bin);
    for (; before + rows / 2 > end; end += sizes[++next] ?? Infinity) slices.push([]);
    slices.at(-1).push(...bin);
    before += rows;
  }
  return slices.filter((slice) => slice.length);
}

/** Least squares on the cells as they are drawn. A slice of one bin is level, and `reach` long each way. */
function lineThrough(cells, reach) {
  const [middle, height] = [meanOf(cells, (cell) => cell.at), meanOf(cells, (cell) => cell.height)];
  const [first, last] = [cells[0].at, cells.at(-1).at];
  const product = meanOf(cells, (cell) => (cell.at - middle) * (cell.height - height));
  const slope = first === last ? 0 : product / meanOf(cells, (cell) => (cell.at - middle) ** 2);
  const fitted = (at) => height + slope * (at - middle);
  const places = first === last ? [first - reach, last + reach] : [first, last];
  const sd = Math.sqrt(meanOf(cells, (cell) => (cell.height - fitted(cell.at)) ** 2));
  return { places, heights: places.map(fitted), sds: [sd, sd] };
}

function meanPoint(cells) {
  const height = meanOf(cells, (cell) => cell.height);
  return {
    places: [meanOf(cells, (cell) => cell.at)],
    heights: [height],
    sds: [Math.sqrt(meanOf(cells, (cell) => (cell.height - height) ** 2))],
  };
}

const joined = (lines) =>
  Object.fromEntries(["places", "heights", "sds"].map((part) => [part, lines.flatMap((line) => line[part])]));

/** The cells, in runs of bins with about equally many rows. */
function equalParts({ bins, rows }, count) {
  const parts = [];
  if (bins.length <= Math.min(count, 3)) return bins;
  let before = 0;
  for (const bin of bins) {
    (parts[Math.floor((count * (before + rowsIn(bin) / 2)) / rows)] ??= []).push(...bin);
    before += rowsIn(bin);
  }
  return parts.filter(Boolean);
}

/** The depth of the deepest dip, and the height of the highest peak, between values on both sides. */
function turnsIn(heights) {
  const depth = (values) =>
    Math.max(
      ...values.map(
        (value, at) => Math.min(Math.max(...values.slice(0, at + 1)), Math.max(...values.slice(at))) - value,
      ),
    );
  return [depth(heights), depth(heights.map((height) => -height))];
}

/** 1 for a hump and -1 for a U; 0 if it is not plain which. */
function turnOf(picture) {
  const [dip, peak] = turnsIn(equalParts(picture, PARTS).map((part) => meanOf(part, (cell) => cell.height)));
  return peak > 2 * dip ? 1 : dip > 2 * peak ? -1 : 0;
}
