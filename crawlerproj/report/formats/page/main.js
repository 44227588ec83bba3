// Draws the view that the URL names, and turns the controls into changes of that view.
//
// A tab has a `title`, a `size`, a `hint` for the search, and the `tables` that it shows. `rows(view)` gives what the
// view asks for, `count(rows, view)` says how many, and `draw(holder, rows, view)` shows them. With `kindsOf(row)` they
// can be filtered by kind.

const TABS = {
  problems: problemsTab,
  "by-page": byPageTab,
  folders: foldersTab,
  pages: pagesTab,
  advice: adviceTab,
  hosts: hostsTab,
  mended: mendedTab,
  unchecked: uncheckedTab,
};
const PAGES_SUGGESTED = 3;

const tabName = (view) => (view.page ? "by-page" : Object.hasOwn(TABS, view.tab) ? view.tab : "problems");

function drawTabs() {
  for (const [name, tab] of Object.entries(TABS)) {
    if (!(name === "problems" || (tab.isShown ?? tab.size))) continue;
    const choose = () => changeView({ tab: name === "problems" ? "" : name, kind: "", sort: "", folder: "", page: "" });
    byId("tabs").append(Object.assign(button("", choose, tab.title, tab.size > 0 && span("", number(tab.size))), { value: name }));
  }
}

/** The counts are of what the search and the other filters leave. */
function drawKinds(tab, rows, chosen) {
  byId("kind").hidden = !tab.kindsOf;
  if (!tab.kindsOf) return;
  const counts = new Map(chosen ? [[chosen, 0]] : []);
  for (const row of rows) {
    for (const kind of tab.kindsOf(row)) counts.set(kind, (counts.get(kind) ?? 0) + (tab.weightOf?.(row) ?? 1));
  }
  const kinds = [...counts].sort(([a, m], [b, n]) => (b === FAILING) - (a === FAILING) || n - m);
  const options = kinds.map(([kind, count]) => new Option(`${kind} (${number(count)})`, kind));
  byId("kind").replaceChildren(new Option(tab.allKinds, ""), ...options);
  byId("kind").value = chosen;
}

/** Beside the count: the filters that may be out of sight, each to be taken off, and the pages that a search names. */
function* shortcuts(tab, view) {
  const chip = (words, changes) => link("chip", hrefOf({ ...view, ...changes }), words);
  if (view.folder) yield chip(`in ${view.folder}`, { folder: "" });
  if (!tab.hasVerdicts) return;
  const verdicts = chosenVerdicts(view).map((verdict) => about.verdicts[verdict]);
  if (verdicts.length) yield chip(verdicts.join(", "), { verdicts: "" });
  if (showsOnlyNew(view) && problems.some((problem) => !problem.isNew)) {
    yield link("", hrefOf({ ...view, show: "all" }), "Only new faults are shown. Show all");
  }
  const words = wordsOf(view.q);
  const named = words.length && !view.page ? sources.filter((source) => matches(words, source, ({ url }) => [url])) : [];
  if (named.length <= PAGES_SUGGESTED) yield* named.map(({ url }) => link("", pageHref(url), `Go to the page ${url}`));
}

function drawControls(tab, view) {
  document.title = [view.page, about.headline, `Link check of ${about.site}`].filter(Boolean).join(" · ");
  document.body.classList.toggle("one-page", Boolean(view.page));
  for (const each of byId("tabs").children) each.ariaPressed = each.value === tabName(view);
  for (const tile of document.querySelectorAll(".tile")) tile.ariaPressed = chosenVerdicts(view).includes(tile.value);
  if (byId("search").value !== view.q) byId("search").value = view.q;
  byId("search").placeholder = tab.hint;
  byId("only-new-label").hidden = !(hasBaseline && tab.hasVerdicts);
  byId("only-new").checked = showsOnlyNew(view);
  byId("shortcuts").replaceChildren(...shortcuts(tab, view));
  byId("left-out").textContent = leftOut(...tab.tables);
}

function drawView() {
  const view = readView();
  const tab = view.page ? onePageTab : TABS[tabName(view)];
  const found = tab.rows(view);
  const rows = view.kind && tab.kindsOf ? found.filter((row) => tab.kindsOf(row).includes(view.kind)) : found;
  const focused = document.activeElement.id;
  drawControls(tab, view);
  drawKinds(tab, found, view.kind);
  byId("count").textContent = rows.length || !about.incomplete ? tab.count(rows, view) : "";
  const results = byId("results");
  results.replaceChildren(...(tab.heading ? [tab.heading(view)] : []));
  if (rows.length) tab.draw(results, rows, view);
  else results.append(element("p", "empty", tab.whyEmpty?.(view) ?? "Nothing matches."));
  byId(focused)?.focus({ preventScroll: true });
}

addEventListener("popstate", drawView);
addEventListener("viewchange", () => {
  drawView();
  if (byId("work").getBoundingClientRect().top < 0) byId("work").scrollIntoView();
});
document.addEventListener("click", (event) => {
  const href = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!href || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goTo(href);
});
// A search is one step back, however many letters it has.
byId("search").addEventListener("input", ({ target }) => changeView({ q: target.value }, Boolean(readView().q && target.value)));
byId("kind").addEventListener("change", ({ target }) => changeView({ kind: target.value }));
byId("only-new").addEventListener("change", ({ target }) => changeView({ show: target.checked ? "new" : "all" }));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("search") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  byId("search").focus();
});
// So that what has the focus is scrolled clear of the controls, which stay at the top.
new ResizeObserver(() => byId("results").style.setProperty("--controls", `${byId("controls").offsetHeight}px`)).observe(byId("controls"));

drawHeader();
drawTiles();
drawChart();
drawTabs();
drawView();
