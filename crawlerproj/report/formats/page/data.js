// The report as html.py wrote it, turned into objects.

const data = JSON.parse(byId("data").textContent);
const { about } = data;
const VERDICTS = Object.keys(about.verdicts);
const hasBaseline = "new" in about.summary;

/** A table's first row names its columns. Its objects are made when they are first wanted. */
function rowsOf(name) {
  const table = data[name];
  const [columns] = table;
  return (table.objects ??= table.slice(1).map((cells) => {
    const row = {};
    columns.forEach((column, index) => (row[column] = cells[index]));
    return row;
  }));
}

/** The pages, style sheets and sitemaps that link a problem. */
const sources = rowsOf("sources");
const problems = rowsOf("problems").map(({ url, shared, links, pages, places }) => {
  const { verdict, cause, isKnown, fold, remarks, hasMend } = rowsOf("shared")[shared];
  const isFault = about.faults.includes(verdict);
  const isNew = hasBaseline && isFault && !isKnown;
  const problem = { url, verdict, cause, isFault, isKnown, isNew, fold, remarks, hasMend, links, pages };
  problem.places = places.map(([source, line, text]) => ({ problem, source: sources[source], line, text }));
  return problem;
});

/** Say what this file lacks of some tables, if anything. */
function leftOut(...names) {
  const cut = names.filter((name) => about.held[name] < about.sizes[name]);
  const nouns = { unchecked: "unchecked URLs", mended: "mended faults", advice: "pieces of advice" };
  const parts = cut.map((name) => `${number(about.held[name])} of ${number(about.sizes[name])} ${nouns[name] ?? name}`);
  if (!cut.length) return "";
  return `This file holds only ${parts.join(" and ")}. Lists, counts and searches here leave out the rest; the JSON report has all.`;
}
