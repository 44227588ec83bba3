// The top of the report: what was checked and when, the result, the verdicts, and what came of each URL.

const OUTCOMES_SHOWN = 9;
const MEANINGS = {
  broken: "The target is gone or unusable",
  missing_fragment: "The page lacks the anchor",
  unverified: "No sure answer; fails nothing",
  moved: "Works, and has a new address",
};

function drawHeader() {
  byId("site").textContent = about.site;
  byId("date").textContent = about.date;
  byId("headline").textContent = about.incomplete ? "Could not check" : about.headline;
  byId("headline").className = ["ok", "broken", "unverified"][about.exitCode];
  byId("reason").textContent = about.incomplete;
  byId("reason").hidden = !about.incomplete;
  byId("totals").textContent = about.totals.join(" ");
  byId("warnings").append(...about.warnings.map((warning) => element("li", "notice", warning)));
}

function toggleVerdict(verdict) {
  const view = readView();
  const chosen = chosenVerdicts(view);
  const verdicts = VERDICTS.filter((each) => chosen.includes(each) !== (each === verdict)).join(" ");
  changeView({ verdicts, kind: "", sort: "", tab: view.tab === "by-page" ? view.tab : "" });
}

function drawTiles() {
  // Zeros would look like a pass.
  if (about.incomplete && !problems.length) return byId("tiles").remove();
  for (const [verdict, title] of Object.entries(about.verdicts)) {
    const count = about.summary[verdict];
    const isNew = about.new[verdict] > 0 && span("badge new", `${number(about.new[verdict])} new`);
    const words = [span("title", title), span("total", element("strong", "", number(count)), isNew), element("small", "", MEANINGS[verdict])];
    const tile = button(`tile ${verdict}`, () => toggleVerdict(verdict), ...words);
    byId("tiles").append(Object.assign(tile, { value: verdict, disabled: !count }));
  }
}

function drawChart() {
  const rest = about.outcomes.slice(OUTCOMES_SHOWN);
  const others = { label: `${rest.length} other outcomes`, kind: "redirect", urls: sum(rest, (row) => row.urls) };
  const rows = rest.length > 1 ? [...about.outcomes.slice(0, OUTCOMES_SHOWN), others] : about.outcomes;
  for (const { label, kind, urls } of rows) {
    byId("chart").append(Object.assign(bar(kind, urls / about.summary.urls), { title: label }));
    byId("legend").append(element("li", kind, label, element("strong", "", number(urls))));
  }
}
