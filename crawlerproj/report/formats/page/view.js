// The view, which lives in the URL's fragment: #tab=hosts&q=word&kind=…&sort=-urls, or #page=/a/b.html.

const VIEW_KEYS = ["tab", "q", "kind", "verdicts", "show", "folder", "sort", "page"];

/** Return the name that the report has for a page that someone may have typed, or undefined. */
function pageNamed(text) {
  const pages = [...sources, ...rowsOf("pages")];
  const find = (test) => pages.find(test)?.url;
  const wanted = decoded(text);
  return (
    find((page) => page.url === text) ??
    find((page) => page.url === wanted) ??
    find((page) => [wanted, `${wanted}index.html`].includes(decoded(page.url)) || page.file === wanted) ??
    find((page) => decoded(page.url).replace(/^https?:\/\/[^/]+/, "") === wanted)
  );
}

function readView() {
  const fragment = location.hash.slice(1);
  // The page comes last and is written as it is, with whatever `&`, `+` or `%` its URL has.
  const [, before = fragment, rest] = fragment.match(/^(|.*?&)page=(.*)$/) ?? [];
  const page = rest && pageNamed(rest);
  const parameters = new URLSearchParams(page ? before : fragment);
  const found = Object.fromEntries(VIEW_KEYS.map((key) => [key, parameters.get(key) ?? ""]));
  return { ...found, page: page ?? (found.page && (pageNamed(found.page) ?? found.page)) };
}

function hrefOf({ page, ...rest }) {
  const parameters = new URLSearchParams(Object.entries(rest).filter(([, value]) => value));
  return `#${[String(parameters), page && `page=${page}`].filter(Boolean).join("&")}`;
}

/** Whoever asked for the known faults too goes on through all pages, and not only those with new faults. */
const pageHref = (url) => hrefOf({ show: readView().show === "all" && "all", page: url });
const pageLink = (url) => link("url", pageHref(url), url);
const chosenVerdicts = (view) => view.verdicts.split(/[ ,]/).filter((verdict) => VERDICTS.includes(verdict));
/** With a baseline the lists begin with the new faults alone. One page's view begins with all that is wrong with it. */
const showsOnlyNew = (view) => hasBaseline && (view.show || (view.page ? "all" : "new")) === "new";
const isInFolder = (view, url) => url.startsWith(view.folder);

/** Show another view, as a step that Back undoes unless it `replaces` the last. */
function goTo(href, replaces = false) {
  history[replaces ? "replaceState" : "pushState"](null, "", href);
  dispatchEvent(new Event("viewchange"));
}

const changeView = (changes, replaces) => goTo(hrefOf({ ...readView(), ...changes }), replaces);
