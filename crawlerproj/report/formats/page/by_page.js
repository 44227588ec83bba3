// The views by page: all pages with problems, the worst first, and one page with all that is wrong with it.

const PAGES_IN_BATCH = 25;
const ROWS_IN_PREVIEW = 5;
/** What to do where the check found nothing better to link. */
const MENDS = {
  broken: "Correct or remove the link",
  missing_fragment: "Add the anchor, or link another",
  unverified: "Try it in a browser",
  moved: "Link the new address",
};

const byUrgency = (a, b) =>
  urgency(a.problem) - urgency(b.problem) || VERDICTS.indexOf(a.problem.verdict) - VERDICTS.indexOf(b.problem.verdict) || a.line - b.line;
const faultsAmong = (places) => sum(places, (place) => Number(place.problem.isFault));

function mendOf({ problem }) {
  const general = !problem.hasMend && element("p", "remark muted", MENDS[problem.verdict]);
  return [general, ...remarksOn(problem)];
}

const FAULT_COLUMNS = [
  numberColumn("line", "Line", { cell: ({ line }) => line && String(line) }),
  textColumn("link", "Link", { value: ({ problem }) => problem.url, cell: ({ problem }) => target(problem) }),
  textColumn("text", "Text"),
  textColumn("problem", "Problem", { value: ({ problem }) => problem.cause, cell: ({ problem }) => causeOf(problem) }),
  textColumn("mend", "Mend", { value: ({ problem }) => problem.remarks.flat().join(" "), cell: mendOf }),
];

function worstFirst(hits) {
  const groups = [...Map.groupBy(placesOf(hits), (place) => place.source)];
  const pages = groups.map(([source, places]) => ({ source, places, faults: faultsAmong(places) }));
  return pages.sort((a, b) => b.faults - a.faults || b.places.length - a.places.length || (a.source.url < b.source.url ? -1 : 1));
}

function tally(places) {
  const groups = Map.groupBy(places, (place) => place.problem.verdict);
  const pill = (verdict) => {
    const { length } = groups.get(verdict);
    return span(`pill ${verdict}`, verdict === "missing_fragment" ? counted(length, "missing fragment") : `${number(length)} ${verdict}`);
  };
  return span("tally", ...VERDICTS.filter((verdict) => groups.has(verdict)).map(pill));
}

function drawPreview({ source, places }) {
  const section = element("section", "page", element("h2", "", pageLink(source.url), tally(places)));
  drawTable(section, FAULT_COLUMNS, places.sort(byUrgency).slice(0, ROWS_IN_PREVIEW));
  const rest = places.length - ROWS_IN_PREVIEW;
  if (rest > 0) section.append(link("rest", pageHref(source.url), `${number(rest)} more on this page`));
  return section;
}

/** The headline counts a target once, however many links it has. */
function countOfPlaces(hits, where) {
  const places = placesOf(hits);
  const faults = faultsAmong(places);
  const others = faults < places.length ? ` and ${counted(places.length - faults, "other problem")}` : "";
  const each = places.length > hits.length ? ", counting each link" : "";
  return `${counted(faults, "fault")}${others} on ${where ?? counted(pagesOf(places), "page")}${each}`;
}

const byPageTab = {
  ...problemsTab,
  title: "By page",
  size: sources.length,
  rows: (view) => hitsIn(view).filter((hit) => hit.places.length),
  weightOf: (hit) => hit.places.length,
  count: (hits) => countOfPlaces(hits),
  whyEmpty: (view) => (!view.kind && hitsIn(view).length ? "No page links these problems, which are of start URLs. See Problems." : whyNoHits(view)),
  draw: (holder, hits) => inBatches(worstFirst(hits), drawPreview, holder, holder, PAGES_IN_BATCH),
};

/** Links to the pages before and after one, in the list of all. */
function neighbours(view) {
  const pages = worstFirst(hitsIn({ ...view, page: "", q: "", verdicts: "", folder: "" }));
  const index = pages.findIndex(({ source }) => source.url === view.page);
  const step = (page, id, words) => page && Object.assign(link("", hrefOf({ show: view.show, page: page.source.url }), words), { id });
  const back = link("back", hrefOf({ tab: "by-page", show: view.show }), "All pages with problems");
  if (index < 0) return element("nav", "steps", back);
  const position = span("muted", `${number(index + 1)} of ${number(pages.length)}`);
  return element("nav", "steps", back, step(pages[index - 1], "previous", "Previous"), position, step(pages[index + 1], "next", "Next"));
}

function pageHeading(view) {
  const isThis = (row) => row.url === view.page;
  const [source, page] = [sources.find(isThis), rowsOf("pages").find(isThis)];
  const links = page && `linked from ${counted(page.links_in, "page")}`;
  const facts = [page?.title, source?.file && span("url", source.file), links].filter(Boolean);
  const advice = rowsOf("advice").filter(isThis);
  return element(
    "div",
    "page-heading",
    neighbours(view),
    element("h2", "", address(view.page)),
    element("p", "facts", ...facts.map((fact) => span("", fact))),
    advice.length > 0 && element("ul", "facts", ...advice.map(({ kind, detail }) => element("li", "pill", detail ? `${kind}: ${detail}` : kind))),
  );
}

const onePageTab = {
  ...byPageTab,
  hint: "Search this page’s links and their text",
  heading: pageHeading,
  tables: ["problems", "places", "pages", "advice"],
  // A zero would make a page that was never read look sound.
  count: (hits, view) => (pageNamed(view.page) ? countOfPlaces(hits, "this page") : ""),
  whyEmpty(view) {
    if (leftOut("problems", "places")) return "This file holds nothing on this page that matches.";
    if (!pageNamed(view.page)) return `This ${leftOut("pages") ? "file holds" : "report has"} no page of that name.`;
    return whyNoHits(view).replace("were found", "were found on this page");
  },
  draw: (holder, hits, view) => drawTable(holder, FAULT_COLUMNS, placesOf(hits).sort(byUrgency), view.sort),
};
