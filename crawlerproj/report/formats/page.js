"use strict";
// Text from crawled pages enters the document only as text nodes, and as the href of an http(s) link.

const BATCH = 100;
const CHART_ROWS = 9;
const TABS = {
  problems: { title: "Problems", all: "All causes" },
  mended: { title: "Mended", all: "All verdicts", columns: ["Was", "URL"] },
  advice: { title: "Advice", all: "All advice", columns: ["Advice", "URL", "Detail"] },
  unchecked: { title: "Not checked", all: "All reasons", columns: ["Reason", "URL"] },
  hosts: { title: "Hosts", all: "All outcomes", columns: ["Outcome", "Host", "Title", "Feeds", "Script hosts"] },
};
const MEANINGS = {
  broken: "The target is gone or unusable",
  missing_fragment: "The page lacks the anchor",
  unverified: "No sure answer; fails nothing",
  moved: "Works, and has a new address",
};

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { about } = data;
const state = { tab: "problems", verdicts: new Set() };
const haystacks = new Map();

const number = (value) => value.toLocaleString("en");
const isWebUrl = (text) => /^https?:\/\/\S+$/.test(text);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function button(className, onClick, ...children) {
  const node = element("button", className, ...children);
  node.addEventListener("click", onClick);
  return node;
}

function address(text) {
  if (!isWebUrl(text)) return element("span", "url", text);
  return Object.assign(element("a", "url", text), { href: text, target: "_blank", rel: "noreferrer" });
}

/** Fill `list` a batch at a time, so that thousands of rows cost nothing until they are wanted. */
function inBatches(items, draw, list, holder = list) {
  let shown = 0;
  const more = button("more", showMore);
  function showMore() {
    const hadFocus = document.activeElement === more;
    list.append(...items.slice(shown, (shown += BATCH)).map(draw));
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    if (shown >= items.length) return more.remove();
    holder.append(more);
    if (hadFocus) more.focus({ preventScroll: true });
  }
  showMore();
}

function drawTable(holder, columns, rows, cellsOf) {
  const head = element("thead", "", element("tr", "", ...columns.map((name) => element("th", "", name))));
  const body = element("tbody");
  holder.append(element("table", "", head, body));
  inBatches(rows, (row) => element("tr", "", ...cellsOf(row).map((cell) => element("td", "", cell))), body, holder);
}

/** A row that opens, and draws its body the first time that it does. */
function disclosure(className, cells, drawBody, open) {
  const body = element("div", "body");
  const node = element("details", className, element("summary", "", ...cells), body);
  const fill = () => node.open && !body.hasChildNodes() && drawBody(body);
  node.addEventListener("toggle", fill);
  node.open = open;
  fill();
  return node;
}

function rowCells(problem, target, reach) {
  if (problem.isNew) target.append(element("span", "badge new", "new"));
  if (problem.isKnown) target.append(element("span", "badge", "known"));
  return [element("span", "cause", problem.cause), target, element("span", "reach", reach)];
}

function drawProblem(problem, open) {
  const cells = rowCells(problem, element("span", "url", problem.url), problem.reach);
  const drawBody = (body) => {
    // In the row itself a link would take the click that opens it.
    const visit = isWebUrl(problem.url) ? [["visit", problem.url]] : [];
    for (const [words, text] of [...problem.remarks, ...visit]) {
      body.append(element("p", "remark", element("span", "muted", `${words} `), address(text)));
    }
    if (!problem.links) return;
    // The places that a search found come first.
    const words = searchWords();
    const isFound = (place) => words.some((word) => haystack(place).includes(word));
    const places = [...problem.places.filter(isFound), ...problem.places.filter((place) => !isFound(place))];
    drawTable(body, ["Linked from", "Line", "Text"], places, ([page, line, text]) => [address(page), line ?? "", text]);
    const rest = problem.links - places.length;
    if (rest) body.append(element("p", "remark muted", `The JSON and CSV reports list ${number(rest)} more.`));
  };
  return disclosure(`problem ${problem.verdict}`, cells, drawBody, open);
}

function drawEntry(problems, open) {
  const [first] = problems;
  if (problems.length === 1) return drawProblem(first, open);
  const target = element("span", "url", element("strong", "", `${number(problems.length)} URLs `), first.fold);
  const links = problems.reduce((sum, problem) => sum + problem.links, 0);
  const drawBody = (body) => inBatches(problems, (problem) => drawProblem(problem, false), body);
  return disclosure(`fold ${first.verdict}`, rowCells(first, target, links ? `${number(links)} links` : ""), drawBody, open);
}

/** Gather problems that share a fold. Within a verdict the new come first, and then the most widespread. */
function folded(problems) {
  const entries = new Map();
  for (const problem of problems) {
    const key = problem.fold ? JSON.stringify([problem.verdict, problem.cause, problem.isKnown, problem.fold]) : problem;
    if (!entries.has(key)) entries.set(key, []);
    entries.get(key).push(problem);
  }
  const rank = ([first]) => Object.keys(about.verdicts).indexOf(first.verdict) * 2 + first.isKnown;
  return [...entries.values()].sort((a, b) => rank(a) - rank(b) || b.length - a.length || b[0].links - a[0].links);
}

function haystack(row) {
  if (!haystacks.has(row)) {
    const parts = Array.isArray(row) ? row : [row.url, row.cause, row.remarks, row.places];
    haystacks.set(row, parts.flat(2).filter((part) => typeof part === "string").join("\n").toLowerCase());
  }
  return haystacks.get(row);
}

const searchWords = () => byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
const kindOf = (row) => row.cause ?? row[0];

function passesToggles(row) {
  if (state.tab !== "problems") return true;
  return (!state.verdicts.size || state.verdicts.has(row.verdict)) && (!byId("only-new").checked || row.isNew);
}

function drawResults() {
  const all = data[state.tab];
  const words = searchWords();
  const kind = byId("kind").value;
  const rows = all.filter(
    (row) => passesToggles(row) && (!kind || kindOf(row) === kind) && words.every((word) => haystack(row).includes(word)),
  );
  const leftOut = about.sizes[state.tab] - all.length;
  byId("count").textContent =
    `${number(rows.length)} of ${number(all.length)}` + (leftOut ? `. The JSON report lists ${number(leftOut)} more.` : "");
  const results = byId("results");
  results.replaceChildren();
  if (!rows.length) {
    results.append(element("p", "empty", all.length ? "Nothing matches." : "No problems were found."));
  } else if (state.tab === "problems") {
    const entries = folded(rows);
    inBatches(entries, (entry) => drawEntry(entry, entries.length <= 3), results);
  } else {
    drawTable(results, TABS[state.tab].columns, rows, ([first, url, ...rest]) => [first, address(url), ...rest]);
  }
}

/** Bring the tabs, the tiles and the list of causes in line with the state, and then the results. */
function drawControls() {
  for (const tab of byId("tabs").children) tab.setAttribute("aria-pressed", tab.value === state.tab);
  for (const tile of byId("tiles").children) tile.setAttribute("aria-pressed", state.verdicts.has(tile.value));
  byId("only-new-label").hidden = state.tab !== "problems" || !("new" in about.summary);
  const counts = new Map();
  for (const row of data[state.tab].filter(passesToggles)) counts.set(kindOf(row), (counts.get(kindOf(row)) ?? 0) + 1);
  const chosen = byId("kind").value;
  const options = [...counts].map(([kind, count]) => new Option(`${kind} (${number(count)})`, kind, false, kind === chosen));
  byId("kind").replaceChildren(new Option(TABS[state.tab].all, ""), ...options);
  byId("kind").value = counts.has(chosen) ? chosen : "";
  drawResults();
}

function drawHeader() {
  document.title = `${about.headline} · Link check ${about.site}`;
  byId("site").textContent = about.site;
  byId("headline").textContent = about.headline;
  byId("headline").className = ["ok", "broken", "unverified"][about.exitCode];
  // The tiles say what the second sentence does.
  byId("totals").textContent = about.totals.filter((_, index) => index !== 1).join(" ");
  byId("warnings").append(...about.warnings.map((warning) => element("li", "", warning)));
}

function drawTiles() {
  for (const [verdict, title] of Object.entries(about.verdicts)) {
    const toggle = () => {
      if (!state.verdicts.delete(verdict)) state.verdicts.add(verdict);
      state.tab = "problems";
      drawControls();
    };
    const count = about.summary[verdict];
    const words = [element("strong", "", number(count)), title, element("small", "", MEANINGS[verdict])];
    byId("tiles").append(Object.assign(button(`tile card ${verdict}`, toggle, ...words), { value: verdict, disabled: !count }));
  }
}

function drawChart() {
  const rows = about.outcomes.slice(0, CHART_ROWS);
  const rest = about.outcomes.slice(CHART_ROWS);
  const restUrls = rest.reduce((sum, row) => sum + row.urls, 0);
  if (rest.length) rows.push(rest.length > 1 ? { label: `${rest.length} other outcomes`, kind: "redirect", urls: restUrls } : rest[0]);
  const most = Math.max(...rows.map((row) => row.urls));
  for (const { label, kind, urls } of rows) {
    const bar = element("div", "bar");
    bar.style.width = `${(100 * urls) / most}%`;
    const row = element("div", `outcome ${kind}`, element("span", "", label), bar, element("span", "number", number(urls)));
    row.setAttribute("role", "listitem");
    byId("chart").append(row);
  }
}

function drawTabs() {
  for (const [name, { title }] of Object.entries(TABS)) {
    if (name !== "problems" && !data[name].length) continue;
    const choose = () => {
      state.tab = name;
      drawControls();
    };
    byId("tabs").append(Object.assign(button("", choose, title, element("span", "", number(about.sizes[name]))), { value: name }));
  }
}

byId("search").addEventListener("input", drawResults);
byId("kind").addEventListener("change", drawResults);
byId("only-new").addEventListener("change", drawControls);
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});
drawHeader();
drawTiles();
drawChart();
drawTabs();
drawControls();
