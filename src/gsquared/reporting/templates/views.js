// The views of one pair, one column and one shape.

const heading = (...children) => make("h2", { class: "headline", tabindex: -1 }, children);

function absent(name) {
  return [
    heading("There is no such column"),
    make("p", {}, `This report has no column called ${quoted(name)}.`),
  ];
}

function pairFacts(pair) {
  const [forward, backward] = report.target === null ? [null] : bothWays(pair);
  const value = (name) => valueOf(pair, name);
  const figure = (name, label, meaning) =>
    value(name) !== null && [label, make("b", {}, decimal(value(name))), meaning];
  const other = otherThan(report.target, pair);
  const bound = pair.bound ? " These are upper bounds: the true values may be far smaller." : "";
  return [
    [
      "Strength",
      strength(pair.statistic, report.tested && !pair.related ? null : undefined),
      make("div", { class: "quiet" }, capital(strengthMeaning())),
    ],
    forward !== null && [
      "Which way",
      [
        named(other),
        ` explains ${decimal(forward)} of `,
        named(report.target),
        ", and ",
        named(report.target),
        ` explains ${decimal(backward)} of `,
        named(other),
        ".",
      ],
      runsBackwards(pair) &&
        make(
          "span",
          { class: "caution" },
          `It ${BACKWARDS}, so it is a poorer predictor than its strength suggests.`,
        ),
    ],
    figure("pairwise", "Unadjusted", ` is the strength without allowing for ${report.given}.`),
    !hasCodes(pair) &&
      figure(
        "r2",
        "Straight line",
        " is the part of the strength that one straight line through the ranks captures (r²).",
      ),
    ...report.measure.others.map((name) => figure(name, name, "")),
    value("x_columns") && ["Leading columns", `${value("x_columns")}; ${value("y_columns")}`],
    ["Rows", `${whole(pair.n)} of ${whole(report.rows)}`],
    value("pvalue") !== null && [
      "Evidence",
      [
        "p-value ",
        exactChance(value("pvalue"), pair.bound),
        ", q-value ",
        exactChance(value("qvalue"), pair.bound),
      ],
      make(
        "div",
        { class: "quiet" },
        `The p-value is how often unrelated columns would score this high. The q-value allows for having tried ${counted(report.totals.scored, "pair")}.${bound}`,
      ),
    ],
  ];
}

/** What the searches found of a pair, which may differ from the pair by itself. */
function searchFacts(ends) {
  const direct = linkByEnds.get(endsOf(ends));
  const driver = driverOf(ends);
  return [
    direct && [
      "Direct link",
      `No other columns explain it away. With them held level it is ${strengthWord(direct.statistic)} (${decimal(direct.statistic)}), and its shape is ${linkShape(direct)}.`,
    ],
    driver && [
      "As a driver",
      `Beyond the drivers above it, it explains ${percent(driver.gain)} more.`,
      driverRemarks(driver),
      driver.picture && make("figure", { class: "effect" }, effectPicture(driver), quiet(effectKey(driver))),
    ],
  ];
}

function whyNoPicture(pair) {
  if (report.columns[pair.x].set || report.columns[pair.y].set) return "Sets of columns have no pictures.";
  const limit = report.undrawn
    ? `To keep this file small, ${counted(report.undrawn, "pair")} have no picture. Nor has a`
    : "There is no picture of a";
  return `${limit} pair whose picture would single out one or two rows.`;
}

function pictureKey(picture, pair) {
  const { sampled } = report.pictures;
  return quiet(
    picture.lines.length ? KEY : "Larger circles hold more rows.",
    showsShare(picture) && SHARE_KEY,
    picture.sideways && " Here the average is taken across the page, at each height.",
    " Values are rounded into ranges, and the most extreme are drawn at the edge.",
    sampled
      ? ` It shows a random ${whole(picture.rows)} of the rows.`
      : picture.rows < pair.n && ` It shows ${whole(picture.rows)} of the rows.`,
  );
}

function pairView(state) {
  const [x, y] = [state.x, state.y].map((name) => columnByName.get(name));
  if (x === undefined || y === undefined) return absent((x === undefined ? state.x : state.y) ?? "");
  const pair = pairByEnds.get(endsOf({ x, y }));
  const onward = make(
    "p",
    { class: "onward" },
    "All that is related to ",
    columnLink(x),
    ", or to ",
    columnLink(y),
    ".",
  );
  const facts = (terms) =>
    make("dl", { class: "terms facts" }, definitions([...terms, ...searchFacts({ x, y })]));
  if (!pair)
    return [
      heading(named(x), " and ", named(y), " are not among this page’s pairs."),
      make("p", {}, leftOutText()),
      facts([]),
      onward,
    ];
  const picture = pictureOf(pair);
  const sentence = heading(sentenceOn(pair, picture));
  sentence.classList.add("sentence");
  if (pair.statistic === null) return [sentence, onward];
  const codes = [x, y]
    .filter((column) => report.columns[column].codes)
    .map((column) => [
      "The whole numbers in ",
      named(column),
      " look like codes, so they are drawn as groups. The strength treats them as amounts.",
    ]);
  const doubts = [...(valueOf(pair, "note")?.split("; ") ?? []).map((note) => `${capital(note)}.`), ...codes];
  return [
    sentence,
    doubts.length > 0 &&
      make(
        "ul",
        { class: "doubts" },
        doubts.map((doubt) => make("li", {}, doubt)),
      ),
    make(
      "div",
      { class: "pair" },
      make(
        "figure",
        {},
        picture
          ? [pairPicture(pair, picture, true), pictureKey(picture, pair)]
          : make("p", {}, whyNoPicture(pair)),
      ),
      facts(pairFacts(pair)),
    ),
    onward,
  ];
}

/** Pictures of the first pairs of a list, passing over those that rest on few rows or on codes. */
function leadingPictures(found, column) {
  const fewest = Math.min(30, report.rows / 2);
  const onCodes = (pair) => [pair.x, pair.y].some((each) => each !== column && report.columns[each].codes);
  return gallery(
    found
      .filter((pair) => pair.related && pair.stored && !pair.thin && pair.n >= fewest && !onCodes(pair))
      .slice(0, 4),
  );
}

function columnView(state) {
  const column = columnByName.get(state.column);
  if (column === undefined) return absent(state.column);
  const { found } = pairsFor({ column: state.column });
  const related = found.filter((pair) => pair.related);
  const counts = Object.fromEntries(
    Object.keys(SHAPES).map((shape) => [shape, related.filter((pair) => pair.shape === shape).length]),
  );
  const partial = total(pairs, (pair) => pair.related) < report.totals.discoveries;
  const count = related.length
    ? `${partial ? "at least " : ""}${counted(related.length, "column")}`
    : `no column${partial ? " on this page" : ""}`;
  const cluster = report.clusters.find((each) => each.includes(column))?.filter((each) => each !== column);
  const direct = [...linkByEnds.values()].filter((each) => each.x === column || each.y === column);
  const aside = report.target !== null && column !== report.target;
  const verdict = aside
    ? [related.length ? " is related to " : " was not found to be related to ", named(report.target), "."]
    : ` is related to ${count}.`;
  return [
    heading(named(column), report.tested && verdict),
    aside && quiet("This report sets each column against ", named(report.target), " only."),
    make("p", { class: "chips" }, shapeChips(counts, { column: state.column })),
    cluster &&
      make(
        "div",
        { class: "aside" },
        "It says much the same as:",
        make("ul", { class: "clusters" }, clusterItem(cluster)),
      ),
    direct.length > 0 &&
      make(
        "p",
        { class: "aside" },
        "No other columns explain away its links with ",
        separated(
          direct.map((each) => link(pairState(each), breakable(nameOf(otherThan(column, each))))),
          ", ",
        ),
        ".",
      ),
    leadingPictures(state.shape ? found.filter((pair) => pair.shape === state.shape) : found, column),
  ];
}

function listView(state) {
  if (!Object.hasOwn(SHAPES, state.shape ?? ""))
    return heading(state.show === "direct" ? "Directly linked pairs, each as it is by itself" : "All pairs");
  return [
    heading(`${capital(state.shape)}: ${SHAPES[state.shape]}`),
    leadingPictures(pairsFor({ shape: state.shape }).found),
  ];
}
