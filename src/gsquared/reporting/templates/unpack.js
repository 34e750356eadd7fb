// The report's contents, from the compressed text in the page.

let report; // as contents.py describes it
let pairs = []; // one object for each pair, the strongest first
const pairByEnds = new Map();
const columnByName = new Map();
const linkByEnds = new Map();
const endsOf = ({ x, y }) => `${Math.min(x, y)} ${Math.max(x, y)}`;

function inflated(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function unpackedCounts({ width, bytes }) {
  const planes = new Uint8Array(await inflated(bytes).arrayBuffer());
  if (width === 1) return planes;
  const counts = new Uint32Array(planes.length / width);
  for (let plane = 0; plane < width; plane++) {
    for (let at = 0; at < counts.length; at++)
      counts[at] |= planes[plane * counts.length + at] << (8 * plane);
  }
  return counts;
}

async function unpackContents() {
  report = await inflated(byId("contents").textContent).json();
  report.columns.forEach((column, at) => columnByName.set(column.name, at));
  for (const each of report.network?.links ?? []) linkByEnds.set(endsOf(each), each);
  if (!report.pairs) return;
  const { columns, marks } = report.pairs;
  pairs = columns.x.map((x, place) => ({
    place,
    x,
    y: columns.y[place],
    n: columns.n[place],
    statistic: columns.statistic[place],
    shape: columns.shape?.[place] ?? null,
    lag: columns.lag?.[place] ?? 0,
    related: marks.related[place],
    thin: marks.thin[place],
    bound: marks.bound[place],
    stored: null,
  }));
  for (const pair of pairs) pairByEnds.set(endsOf(pair), pair);
  const arrays = report.pictures.arrays;
  await Promise.all(
    Object.keys(arrays).map(async (name) => (arrays[name] = await unpackedCounts(arrays[name]))),
  );
  let [place, firstCell, firstSlice] = [0, 0, 0];
  arrays.pairGaps.forEach((gap, number) => {
    pairs[(place += gap)].stored = { number, firstCell, firstSlice };
    firstCell += arrays.cellsEach[number];
    firstSlice += arrays.slicesEach[number];
  });
}

async function unpackLibrary() {
  document.body.append(make("script", {}, await inflated(byId("library").textContent).text()));
}

const hasColumn = (name) => Boolean(report.pairs) && name in report.pairs.columns;
const valueOf = (pair, name) => report.pairs.columns[name]?.[pair.place] ?? null;
const otherThan = (column, pair) => (pair.x === column ? pair.y : pair.x);
const driverOf = (ends) =>
  report.drivers?.find(({ column }) => endsOf({ x: column, y: report.target }) === endsOf(ends));
const hasCodes = (pair) => Boolean(report.columns[pair.x].codes || report.columns[pair.y].codes);
