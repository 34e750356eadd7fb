// The address says which view is shown, so that every view has a link and Back returns to it.

const currentState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const pageTitle = document.title;
const viewOf = (state) =>
  state.x ? pairView : state.column ? columnView : state.view === "pairs" ? listView : null;

function showDetail(state) {
  const view = viewOf(state);
  discardCharts(byId("detail"));
  fill(byId("detail"), view?.(state));
  byId("summary").hidden = byId("settings").hidden = Boolean(view);
  byId("detail").hidden = !view;
  document.title = view ? `${byId("detail").firstChild.textContent} · ${pageTitle}` : pageTitle;
}

function show() {
  const state = currentState();
  const view = viewOf(state);
  showDetail(state);
  byId("pairs").hidden = view === pairView || (view === columnView && !columnByName.has(state.column));
  byId("pairs-heading").textContent = view ? "" : "Pair by pair";
  byId("reminder")?.toggleAttribute("hidden", !view);
  byId("to-summary").ariaCurrent = view ? null : "page";
  byId("to-pairs").ariaCurrent = view === listView ? "page" : null;
  byId("column").value = "";
  if (!byId("pairs").hidden) showTable(state);
  returnToPlace(state, view);
  setTimeout(redrawResized);
}

function returnToPlace(state, view) {
  const { top, address, nth } = history.state ?? {};
  const left = linksTo(address)[nth];
  (left ?? (view && byId("detail").firstChild))?.focus({ preventScroll: true });
  if (top === undefined && !view && (state.q || state.shape || state.sort)) byId("pairs").scrollIntoView();
  else scrollTo(0, top ?? 0);
}

const linksTo = (address) =>
  [...document.links].filter((each) => each.getAttribute("href") === address && each.offsetParent);

function rememberPlace(anchor) {
  const address = anchor?.getAttribute("href");
  history.replaceState({ top: scrollY, address, nth: linksTo(address).indexOf(anchor) }, "");
}

function go(address, anchor) {
  rememberPlace(anchor);
  if (address !== location.hash) history.pushState(null, "", address);
  else history.replaceState(null, "");
  show();
}

/** A change to the table alone, which does not add a step for Back. */
function amend(changes) {
  history.replaceState(null, "", addressOf({ ...currentState(), ...changes }));
  const state = currentState();
  if ("shape" in changes || "show" in changes) showDetail(state);
  showTable(state);
  setTimeout(drawShown);
}

function pickColumn(event) {
  event.preventDefault();
  const text = byId("column").value;
  const alike = report.columns.map(({ name }) => name).filter((name) => folded(name).includes(folded(text)));
  const name = columnByName.has(text)
    ? text
    : alike.length === 1
      ? alike[0]
      : alike.find((each) => folded(each) === folded(text));
  if (text) go(addressOf(name ? { column: name } : { view: "pairs", q: text }));
}

function listen() {
  history.scrollRestoration = "manual";
  addEventListener("popstate", show);
  addEventListener("beforeunload", () => rememberPlace());
  addEventListener("resize", redrawResized);
  document.addEventListener("click", (event) => {
    const anchor = event.target.closest("a[href^='#']");
    if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(anchor.getAttribute("href"), anchor);
  });
  byId("picker").addEventListener("submit", pickColumn);
  byId("column").addEventListener("input", (event) => {
    // A choice from the list, unlike typing, is final.
    if (event.inputType === undefined || event.inputType === "insertReplacementText") pickColumn(event);
  });
  addEventListener("beforeprint", () => {
    const closed = [...document.querySelectorAll("details:not([open])")];
    for (const each of closed) each.open = true;
    addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
    drawShown(true);
  });
}

async function start() {
  byId("waiting").textContent = window.DecompressionStream
    ? "Opening…"
    : "This page needs a browser from mid-2023 or later.";
  await unpackContents();
  byId("column-names").append(...report.columns.map(({ name }) => make("option", { value: name })));
  prepareSummary();
  prepareTable();
  listen();
  byId("waiting").remove();
  show();
  await unpackLibrary();
  drawShown();
}

start();
