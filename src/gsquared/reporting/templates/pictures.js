// From a pair's counts to what is drawn: the cells, and a line through each slice.

const total = (items, of) => items.reduce((sum, item) => sum + of(item), 0);

/** Each cell has a bin of the predictor (`bin`), its place (`at`), the response's place and a count. */
function pictureOf(pair) {
  if (!pair.stored) return null;
  const { arrays, axes } = report.pictures;
  const { picture, firstCell, firstSlice } = pair.stored;
  const x = { column: pair.x, ...axes[arrays.xAxes[picture]] };
  const y = { column: pair.y, lag: pair.lag, ...axes[arrays.yAxes[picture]] };
  const [predictor, response] = arrays.alongY[picture] ? [y, x] : [x, y];
  const height = (y.levels ?? y.centres).length;
  const cells = [];
  for (let at = firstCell, index = 0; at < firstCell + arrays.cellsEach[picture]; at++) {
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
  const sizes = arrays.slices.subarray(firstSlice, firstSlice + arrays.slicesEach[picture]);
  const slices = response.levels ? [] : predictor.levels ? bins : sliced(bins, sizes);
  const gap = Math.min(0.2, ...bins.slice(1).map((bin, at) => bin[0].at - bins[at][0].at));
  return {
    predictor,
    response,
    cells,
    bins,
    lines: slices.map((slice) => lineThrough(slice, 0.42 * gap)),
    rows: total(cells, (cell) => cell.count),
    sideways: predictor.column === report.target,
  };
}

function groupedBy(cells, key) {
  const groups = new Map();
  for (const cell of cells) groups.get(cell[key])?.push(cell) ?? groups.set(cell[key], [cell]);
  return [...groups.values()];
}

const meanOf = (cells, of) => total(cells, (cell) => cell.count * of(cell)) / total(cells, (cell) => cell.count);

/** The levels that hold rows, evenly spaced in the order of a mean. */
function placeLevels(axis, cells, key, of) {
  const order = groupedBy(cells, key).sort((a, b) => meanOf(a, of) - meanOf(b, of));
  axis.centres = [];
  axis.ticks = order.map((group, at) => (axis.centres[group[0][key]] = at / Math.max(order.length - 1, 1)));
  axis.labels = order.map((group) => axis.levels[group[0][key]]);
}

/** A bin that a cut runs through goes to the slice that holds its middle row. */
function sliced(bins, sizes) {
  const slices = [[]];
  let [before, next, end] = [0, 0, sizes[0] ?? Infinity];
  for (const bin of bins) {
    const rows = total(bin, (cell) => cell.count);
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
  const ends = first === last ? [first - reach, last + reach] : [first, last];
  return { ends, heights: ends.map(fitted), sd: Math.sqrt(meanOf(cells, (cell) => (cell.height - fitted(cell.at)) ** 2)) };
}

/** 1 for a hump and -1 for a U, from the means of sixths of the rows; 0 if it is not plain which. */
function turnOf({ bins, rows }) {
  const parts = [];
  let before = 0;
  for (const bin of bins) {
    const size = total(bin, (cell) => cell.count);
    (parts[Math.floor((6 * (before + size / 2)) / rows)] ??= []).push(...bin);
    before += size;
  }
  const means = parts.filter(Boolean).map((part) => meanOf(part, (cell) => cell.height));
  const depth = (values) => Math.max(...values.map((value, at) => Math.min(Math.max(...values.slice(0, at + 1)), Math.max(...values.slice(at))) - value));
  const [dip, peak] = [depth(means), depth(means.map((mean) => -mean))];
  return peak > 2 * dip ? 1 : dip > 2 * peak ? -1 : 0;
}
