// Numbers, strengths and shapes in plain words.

const SHAPES = {
  "near-duplicate": "each column all but fixes the other, as when one quantity is recorded twice",
  increasing: "one rises with the other, not always in a straight line",
  decreasing: "one falls as the other rises, not always in a straight line",
  "U or hump": "the trend turns once",
  oscillating: "the trend turns twice or more",
  "spread only": "the average stays about level while the spread changes",
  "by group": "the values differ between the groups of a category",
};
const BACKWARDS = "runs mostly the other way";

const whole = (number) => number.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const decimal = (number) =>
  number === null ? "" : Math.abs(number) < 1000 ? number.toFixed(2) : number.toPrecision(3);
const percent = (share) => `${(100 * share).toFixed(share < 0.1 || share > 0.99 ? 1 : 0)}%`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const quoted = (label) => `“${label}”`;

function chance(value, bound) {
  if (value === null) return "";
  return value < 0.001 ? "< 0.001" : `${bound ? "≤ " : ""}${value.toFixed(3)}`;
}

function exactChance(value, bound) {
  const [digits, power] = value.toExponential(1).split("e");
  const figure =
    value < 0.001 ? [`${digits} × 10`, make("sup", {}, power.replace("-", "−"))] : value.toPrecision(2);
  return [bound && "at most ", make("span", { class: "unbroken" }, figure)];
}

/** The share from 0 to 1 that a statistic stands for, if the measure has such a scale. */
const shareOf = (statistic) => (report.measure.power ? Math.abs(statistic) ** report.measure.power : null);
const strengthWord = (share) =>
  Object.entries(report.measure.strengths).find(([, least]) => +share.toFixed(2) >= least)?.[0] ??
  "very weak";

function strength(statistic, share = shareOf(statistic)) {
  if (statistic === null) return null;
  if (share === null) return make("span", { class: "strength" }, decimal(statistic));
  const word = strengthWord(share);
  const bar = make(
    "span",
    { class: "bar", "aria-hidden": "true" },
    make("span", { style: `width:${100 * share}%` }),
  );
  return make(
    "span",
    { class: `strength ${word.replace(" ", "-")}` },
    bar,
    make("span", { class: "figure" }, decimal(statistic)),
    " ",
    word,
  );
}

function strengthMeaning() {
  const { name, power, strengths } = report.measure;
  if (!power) return `the ${name} statistic. Further from 0 is stronger.`;
  const words = Object.entries(strengths)
    .filter(([, least]) => least)
    .reverse();
  const scale = words.map(([word, least]) => `${word} from ${+(least ** (1 / power)).toFixed(2)}`).join(", ");
  const meaning =
    power === 1
      ? `how much of one column the other explains, from 0 to 1 (${name}).`
      : `the ${name} correlation, from −1 to 1.`;
  return `${meaning} It is called ${scale}.`;
}

/** How much the other column explains of the target, and how much the target explains of it. */
function bothWays(pair) {
  const ways = [valueOf(pair, "x_explains_y"), valueOf(pair, "y_explains_x")];
  return pair.y === report.target ? ways : ways.reverse();
}

function runsBackwards(pair) {
  const [forward, backward] = bothWays(pair);
  return forward !== null && backward >= 0.1 && backward > 4 * forward;
}

function shapeName(pair) {
  if (pair.statistic === null) return "not scored";
  if (!report.tested) return "not tested";
  if (!pair.related) return "not related";
  if (hasCodes(pair) && pair.shape && pair.shape !== "near-duplicate") return "differs by code";
  const classes = valueOf(pair, "classes");
  return `${pair.shape && pair.shape !== "none" ? pair.shape : "related"}${classes ? ` (${classes})` : ""}`;
}

function cautions(pair) {
  const note = valueOf(pair, "note") ?? "";
  const marks = [
    pair.thin && "thin evidence",
    note.includes("direction reverses") && "direction reverses",
    runsBackwards(pair) && BACKWARDS,
  ];
  return present(marks).map((mark) => [" ", make("span", { class: "caution" }, mark)]);
}

const steps = (lag) => counted(Math.abs(lag), "step");
const leader = (pair) => (pair.lag > 0 ? pair.x : pair.y);

function whenHigher(column) {
  const { label, time } = report.columns[column];
  return label
    ? ["where ", named(column), ` is ${quoted(label)}`]
    : ["as ", named(column), time ? " gets later" : " rises"];
}

function levelOf(column) {
  const { label } = report.columns[column];
  return label ? ["the share of rows where ", named(column), ` is ${quoted(label)}`] : named(column);
}

function trend(column, rising) {
  const { label, time } = report.columns[column];
  if (label) return [named(column), ` is ${rising ? "more" : "less"} often ${quoted(label)}`];
  return [
    named(column),
    " tends to be ",
    time ? (rising ? "later" : "earlier") : rising ? "higher" : "lower",
  ];
}

const TURNS = { 1: "rises and then falls", 0: "changes direction once", "-1": "falls and then rises" };

/** What a shape says of a response along a predictor. The picture, if any, adds what only it can tell. */
function shapeClause(shape, predictor, response, picture) {
  const [own, other] = [report.columns[predictor], report.columns[response]];
  const both = [named(predictor), " and ", named(response)];
  if (shape === "near-duplicate") return [both, " say much the same: each all but fixes the other"];
  if (shape === "by group" || own.codes || other.codes) {
    if ((own.groups || own.codes) && (other.groups || other.codes))
      return ["some groups of ", named(predictor), " go with some groups of ", named(response)];
    const [groups, measured] = own.groups || own.codes ? [predictor, response] : [response, predictor];
    const labels = picture?.predictor.ranked ?? [];
    const ends =
      labels.length > 1 && `: it is highest for ${quoted(labels.at(-1))} and lowest for ${quoted(labels[0])}`;
    return [levelOf(measured), " differs between the groups of ", named(groups), ends];
  }
  if (shape === "increasing" || shape === "decreasing")
    return [whenHigher(predictor), ", ", trend(response, shape === "increasing")];
  if (!(shape in SHAPES)) return [both, " are related"];
  if (picture === null) return ["between ", both, `, ${SHAPES[shape]}`];
  if (shape === "spread only")
    return [
      whenHigher(predictor),
      ", the spread of ",
      named(response),
      " changes, but its average changes little",
    ];
  const turn =
    shape === "oscillating" ? "rises and falls more than once" : TURNS[picture ? turnOf(picture) : 0];
  return [whenHigher(predictor), ", ", levelOf(response), ` ${turn}`];
}

function asSentence(...parts) {
  const [first, ...rest] = present(parts);
  return [typeof first === "string" ? capital(first) : first, rest, "."];
}

function shapeOf(pair) {
  return pair.shape ?? (report.measure.signed ? (pair.statistic > 0 ? "increasing" : "decreasing") : null);
}

function sentenceOn(pair, picture) {
  const both = [named(pair.x), " and ", named(pair.y)];
  const allowing = report.given && `allowing for ${report.given}, `;
  if (pair.statistic === null) return asSentence(both, ` could not be scored: ${valueOf(pair, "note")}`);
  if (!report.tested) return asSentence(both, " were not tested, so any pattern here may be chance");
  if (!pair.related)
    return asSentence(
      allowing,
      "no relationship was found between ",
      both,
      ": any pattern here may be chance",
    );
  const response = picture?.response.column ?? (pair.x === report.target ? pair.x : pair.y);
  const lag = pair.lag !== 0 && [", with ", named(leader(pair)), ` leading by ${steps(pair.lag)}`];
  return asSentence(
    allowing || (driverOf(pair) && "leaving other columns aside, "),
    shapeClause(shapeOf(pair), otherThan(response, pair), response, picture),
    lag,
  );
}

/** For a small picture, whose axes carry the names. */
function captionOn(pair, picture) {
  const turn = pair.related && pair.shape === "U or hump" && !hasCodes(pair) && turnOf(picture);
  const upward = picture.sideways && !picture.predictor.levels && pair.related && ", reading upwards";
  return present([
    capital(turn ? TURNS[turn] : shapeName(pair)),
    upward,
    pair.lag !== 0 && `, at a lag of ${steps(pair.lag)}`,
  ]);
}
