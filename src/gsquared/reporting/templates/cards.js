// Pictures with their names and captions.

function axisName({ column, remark, lag }, arrow) {
  const remarks = present([remark, lag ? `${steps(lag)} ${lag > 0 ? "later" : "earlier"}` : null]).join(", ");
  const name = [breakable(nameOf(column)), remarks && make("i", {}, ` (${remarks})`)];
  return arrow === "↑"
    ? make("div", { class: "up" }, "↑\u00a0", name)
    : make("div", { class: "across" }, name, "\u00a0→");
}

/** The two names and the chart between them. A target always has the upright axis. */
function pairPicture(pair, picture, large) {
  const [across, up] = picture.sideways
    ? [picture.response, picture.predictor]
    : [picture.predictor, picture.response];
  const description = make("span", {}, sentenceOn(pair, picture)).textContent;
  return [axisName(up, "↑"), chart(description, pairFigure(picture, large)), axisName(across, "→")];
}

function pairCard(pair) {
  const picture = pictureOf(pair);
  const caption = make(
    "div",
    { class: "caption" },
    make("b", {}, captionOn(pair, picture)),
    cautions(pair),
    make(
      "div",
      {},
      strength(pair.statistic),
      make("span", { class: "quiet" }, ` · ${counted(pair.n, "row")}`),
    ),
  );
  return make(
    "a",
    { class: "card", href: addressOf(pairState(pair)) },
    pairPicture(pair, picture, false),
    caption,
  );
}

const KEY =
  "Blue shows where the rows lie: larger or darker means more. Orange follows their average, and its band their usual spread.";
const SHARE_KEY = " Between two values, the line shows what share of the rows have the upper one.";

function gallery(chosen) {
  const drawn = chosen.filter((pair) => pair.stored);
  return (
    drawn.length > 0 && [
      make("div", { class: "gallery" }, drawn.map(pairCard)),
      quiet(
        KEY,
        drawn.some((pair) => showsShare(pictureOf(pair))) && SHARE_KEY,
        " Click a picture to enlarge it.",
      ),
    ]
  );
}

function driverShape({ shape, column }) {
  if (report.columns[column].codes) return "differs by code";
  const labels = [column, report.target]
    .filter((each) => report.columns[each].label)
    .map((each) => `${nameOf(each)}=${report.columns[each].label}`);
  const directed = ["increasing", "decreasing", "U or hump", "oscillating"].includes(shape);
  const words = {
    "interaction only": "only together with another column",
    "when missing": "matters when it is missing",
  };
  return (words[shape] ?? shape) + (directed && labels.length ? ` (${labels.join(", ")})` : "");
}

function effectKey({ picture }) {
  const reach = picture.up.shares ? "its margin of error" : "the usual spread about it";
  return `This is the average with the other drivers held level, so it can differ from the pair by itself. The shading shows ${reach}.`;
}

function effectPicture(driver) {
  const { picture, column } = driver;
  const up = picture.upName
    ? make("div", { class: "up" }, "↑\u00a0", breakable(picture.upName))
    : axisName({ column: report.target, remark: picture.up.remark }, "↑");
  const keys = picture.lines.map(
    ({ label }, at) =>
      label && make("span", { class: "key", style: `border-color:${LINE_COLOURS[at]}` }, label),
  );
  const caption = make(
    "div",
    { class: "caption" },
    make("b", {}, capital(driverShape(driver))),
    `, adds ${percent(driver.gain)}`,
    make("div", {}, keys),
  );
  const figure = chart(
    `The effect of ${nameOf(column)} on ${nameOf(report.target)}: ${driverShape(driver)}`,
    effectFigure(picture),
  );
  return [up, figure, axisName({ column, remark: picture.across.remark }, "→"), caption];
}

const effectCard = (driver) =>
  make(
    "a",
    { class: "card effect", href: addressOf(pairState({ x: driver.column, y: report.target })) },
    effectPicture(driver),
  );
