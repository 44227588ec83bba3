// The view by problem, and the choice of problems and places that the views by page share with it.

/** So few entries are shown open. */
const FEW = 3;

const textsOfProblem = (problem) => [problem.url, problem.cause, ...problem.remarks.map(([, text]) => text)];
const textsOfPlace = ({ source, text }) => [source.url, source.file, text];
const pagesOf = (places) => new Set(places.map((place) => place.source)).size;
const placesOf = (hits) => hits.flatMap((hit) => hit.places);
/** New faults, known ones, and then what fails no run. */
const urgency = (problem) => (problem.isFault ? Number(problem.isKnown) : VERDICTS.indexOf(problem.verdict));

/** Return the problems that a view asks for, each with those of its places that it asks for. */
function hitsIn(view) {
  const [words, verdicts, onlyNew] = [wordsOf(view.q), chosenVerdicts(view), showsOnlyNew(view)];
  const isHere = ({ url }) => (view.page ? url === view.page : isInFolder(view, url));
  const hits = [];
  for (const problem of problems) {
    if (verdicts.length ? !verdicts.includes(problem.verdict) || (onlyNew && problem.isKnown) : onlyNew && !problem.isNew) continue;
    const rest = lacking(words, problem, textsOfProblem);
    const isWhole = !(rest.length || view.page || view.folder);
    const places = isWhole ? problem.places : problem.places.filter((each) => isHere(each.source) && matches(rest, each, textsOfPlace));
    if (isWhole || places.length) hits.push({ problem, places, isWhole, pages: isWhole ? problem.pages : pagesOf(places) });
  }
  return hits;
}

function target(problem) {
  const badge = problem.isNew ? span("badge new", "new") : problem.isKnown && span("badge", "known");
  return span("url", problem.url, badge);
}

const causeOf = (problem) => span(`cause ${problem.verdict}`, problem.cause);
const remarksOn = (problem) => problem.remarks.map(([words, text]) => element("p", "remark", span("muted", `${words} `), address(text)));

function reachOf(pages, places) {
  if (!pages) return span("reach", "a start URL");
  return span("reach", `${places > pages ? `${counted(places, "place")} ` : ""}on ${counted(pages, "page")}`);
}

const PLACE_COLUMNS = [
  textColumn("source", "Linked from", { cell: ({ source }) => pageLink(source.url) }),
  numberColumn("line", "Line", { cell: ({ line }) => line && String(line) }),
  textColumn("text", "Text"),
];

function drawProblem({ problem, places, pages, isWhole }, open) {
  const drawBody = (body) => {
    body.append(...remarksOn(problem));
    // In the row itself a link would take the click that opens it.
    if (isWebUrl(problem.url)) body.append(element("p", "remark", span("muted", "visit "), address(problem.url)));
    if (problem.pages >= about.templatePages) body.append(element("p", "remark muted", "So many pages link it that it is probably in a template."));
    if (problem.places.length < problem.links) {
      const held = `${number(problem.places.length)} of its ${counted(problem.links, "place")}`;
      body.append(element("p", "notice", `This file holds only ${held}. The JSON and CSV reports have all.`));
    }
    if (places.length < problem.places.length) {
      body.append(element("p", "remark muted", `${number(places.length)} of its ${counted(problem.places.length, "place")} match.`));
    }
    if (places.length) drawTable(body, PLACE_COLUMNS, places);
  };
  const cells = [causeOf(problem), target(problem), reachOf(pages, isWhole ? problem.links : places.length)];
  return disclosure(problem, `problem ${problem.verdict}`, cells, drawBody, open);
}

function drawEntry({ key, hits, pages }, open) {
  const [first] = hits;
  if (hits.length === 1) return drawProblem(first, open);
  const { problem } = first;
  const words = span("url", element("strong", "", `${number(hits.length)} URLs `), problem.fold, problem.isKnown && span("badge", "known"));
  const places = sum(hits, (hit) => (hit.isWhole ? hit.problem.links : hit.places.length));
  const widest = first.pages > 1 && span("widest", "most linked: ", span("url", problem.url));
  const drawBody = (body) => inBatches(hits, (hit) => drawProblem(hit, false), body);
  return disclosure(key, "fold", [causeOf(problem), words, pages ? reachOf(pages, places) : span(""), widest], drawBody, open);
}

/** Gather the problems that share a fold. Of those equally urgent, the ones on most pages come first. */
function entriesOf(hits) {
  const inOrder = hits.toSorted((a, b) => b.pages - a.pages);
  const keyOf = ({ problem }) => (problem.fold ? [problem.verdict, problem.cause, problem.isKnown, problem.fold].join() : problem);
  const entries = [...Map.groupBy(inOrder, keyOf)].map(([key, hits]) => {
    const pages = hits.length > 1 ? Math.max(hits[0].pages, pagesOf(placesOf(hits))) : hits[0].pages;
    return { key, hits, pages, urgency: urgency(hits[0].problem) };
  });
  return entries.sort((a, b) => a.urgency - b.urgency || b.pages - a.pages || b.hits.length - a.hits.length);
}

function countOfHits(hits) {
  const places = placesOf(hits);
  const where = places.length ? `, in ${counted(places.length, "place")} on ${counted(pagesOf(places), "page")}` : "";
  return `${hits.length < problems.length ? `${number(hits.length)} of ` : ""}${counted(problems.length, "problem")}${where}`;
}

function whyNoHits(view) {
  if (view.q || view.kind || view.verdicts || view.folder) return "Nothing matches.";
  if (about.incomplete) return "The check was not completed, so nothing can be said of the links.";
  return showsOnlyNew(view) ? "No new faults." : "No problems were found.";
}

const problemsTab = {
  title: "Problems",
  size: about.sizes.problems,
  hint: "Search URLs, pages and link text",
  allKinds: "All causes",
  tables: ["problems", "places"],
  hasVerdicts: true,
  rows: hitsIn,
  kindsOf: (hit) => [hit.problem.cause],
  count: countOfHits,
  whyEmpty: whyNoHits,
  draw(holder, hits) {
    const entries = entriesOf(hits);
    inBatches(entries, (entry) => drawEntry(entry, entries.length <= FEW), holder);
  },
};
