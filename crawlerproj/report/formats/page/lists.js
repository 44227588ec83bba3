// The views that are one sortable table each: pages, advice, hosts, mended faults and unchecked URLs.

const FAILING = "All that fail";

function faultsByUrl() {
  const counts = new Map();
  for (const { source } of placesOf(problems.filter((problem) => problem.isFault))) {
    counts.set(source.url, (counts.get(source.url) ?? 0) + 1);
  }
  return counts;
}

function pagesWithFaults() {
  const pages = rowsOf("pages");
  if (pages[0]?.faults === undefined) {
    const counts = faultsByUrl();
    for (const page of pages) page.faults = counts.get(page.url) ?? 0;
  }
  return pages;
}

/** The search looks at every text of a row. */
function listTab(name, { noun, columns, all = () => rowsOf(name), sort = "", ...tab }) {
  const textsOf = (row) => Object.values(row).flat().filter((value) => typeof value === "string");
  const size = about.sizes[name];
  return {
    size,
    hint: "Search this table",
    tables: [name],
    rows(view) {
      const words = wordsOf(view.q);
      return all().filter((row) => isInFolder(view, row.url) && matches(words, row, textsOf));
    },
    count: (rows) => `${rows.length < size ? `${number(rows.length)} of ` : ""}${counted(size, noun)}`,
    draw: (holder, rows, view) => drawTable(holder, columns, rows, view.sort || sort),
    ...tab,
  };
}

const note = (words, text) => text && element("p", "remark muted", words, text);
const urlColumn = textColumn("url", "URL", { cell: ({ url }) => address(url) });

const pagesTab = listTab("pages", {
  title: "Pages",
  noun: "page",
  all: pagesWithFaults,
  tables: ["pages", "problems", "places"],
  sort: "-faults",
  allKinds: "All pages",
  kindsOf: (page) => [page.faults && "With faults", !page.links_in && "No page links it", !page.indexable && "Not indexable"].filter(Boolean),
  columns: [
    textColumn("url", "Page", { cell: (page) => [pageLink(page.url), note("canonical: ", page.canonical !== page.url && page.canonical)] }),
    textColumn("title", "Title", { cell: (page) => [page.title, note("h1: ", page.h1 !== page.title && page.h1), note("", page.description)] }),
    numberColumn("faults", "Faults", { cell: ({ faults }) => span(faults ? "cause broken" : "muted", number(faults)) }),
    numberColumn("status", "Status"),
    numberColumn("depth", "Depth"),
    numberColumn("links_in", "Links in"),
    numberColumn("links_out", "Links out"),
    textColumn("indexable", "Indexable", { value: (page) => (page.indexable ? "yes" : "no") }),
  ],
});

const adviceTab = listTab("advice", {
  title: "Advice",
  noun: "note",
  allKinds: "All advice",
  kindsOf: (row) => [row.kind],
  columns: [
    textColumn("url", "Page", { cell: ({ url, isPage }) => (isPage ? pageLink(url) : address(url)) }),
    textColumn("kind", "Advice"),
    textColumn("detail", "Detail"),
  ],
});

const lines = (texts) => texts.map((text) => element("p", "remark", address(text)));
const bothEnds = (host) => host.final_url && element("p", "ends", address(host.url), " → ", address(host.final_url));

const hostsTab = listTab("hosts", {
  title: "Hosts",
  noun: "host",
  allKinds: "All outcomes",
  kindsOf: (host) => (host.fails ? [FAILING, host.outcome] : [host.outcome]),
  columns: [
    textColumn("host", "Host", { cell: (host) => [address(host.url, host.host), bothEnds(host)] }),
    textColumn("outcome", "Outcome", { cell: (host) => span(`cause ${host.tone}`, host.outcome) }),
    textColumn("title", "Title"),
    numberColumn("urls", "URLs"),
    textColumn("feeds", "Feeds", { value: (host) => host.feeds.join(), cell: (host) => lines(host.feeds) }),
    textColumn("scripts", "Script hosts", { value: (host) => host.scripts.join(), cell: (host) => lines(host.scripts) }),
  ],
});

const mendedTab = listTab("mended", {
  title: "Mended",
  noun: "mended fault",
  allKinds: "All verdicts",
  kindsOf: (row) => [row.was],
  columns: [urlColumn, textColumn("was", "Was")],
});

const uncheckedTab = listTab("unchecked", {
  title: "Not checked",
  noun: "URL",
  allKinds: "All reasons",
  kindsOf: (row) => [row.reason],
  columns: [urlColumn, textColumn("reason", "Reason")],
});
