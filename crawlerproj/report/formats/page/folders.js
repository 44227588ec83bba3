// The site's folders as a tree, with the pages and faults in and under each.

/** Return the folders around a URL, the outermost first: its site's root, as `/` or `https://host/`, and so on down. */
function foldersAround(url) {
  const path = url.split("?")[0];
  const folders = [];
  for (let end = path.indexOf("/", path.match(/^https?:\/\//)?.[0].length); end >= 0; end = path.indexOf("/", end + 1)) {
    folders.push(path.slice(0, end + 1));
  }
  return folders;
}

function treeOf(pages) {
  const top = { path: "", pages: 0, faults: 0, children: new Map() };
  for (const { url, faults, isPage } of pages) {
    let folder = top;
    for (const path of foldersAround(url)) {
      if (!folder.children.has(path)) {
        folder.children.set(path, { path, name: path.slice(folder.path.length), pages: 0, faults: 0, children: new Map() });
      }
      folder = folder.children.get(path);
      folder.pages += isPage;
      folder.faults += faults;
    }
  }
  return top;
}

/** `most` has the numbers that fill a bar. */
function drawFolder(folder, most, open) {
  const list = element("ul");
  const setOpen = (isOpen) => {
    if (isOpen && !list.hasChildNodes()) drawSubfolders(list, folder, most);
    list.hidden = !isOpen;
    name.ariaExpanded = isOpen;
    toggled.set(folder.path, isOpen);
  };
  const className = folder.path ? "name url" : "name muted";
  const name = folder.children.size ? button(className, () => setOpen(list.hidden), folder.name) : span(className, folder.name);
  const figure = (key, noun, tone, view) => {
    const words = counted(folder[key], noun);
    const count = folder[key] && folder.path ? link("", hrefOf({ ...view, q: readView().q, folder: folder.path }), words) : span("muted", words);
    return span("figure", count, span("track", folder[key] > 0 && bar(tone, folder[key] / most[key])));
  };
  const pages = figure("pages", "page", "redirect", { tab: "pages" });
  const faults = figure("faults", "fault", "broken", { tab: "by-page", show: hasBaseline && "all" });
  if (folder.children.size) setOpen(toggled.get(folder.path) ?? open);
  return element("li", "", element("div", "folder", name, pages, faults), list);
}

function drawSubfolders(list, parent, most) {
  const folders = [...parent.children.values()];
  folders.sort((a, b) => b.faults - a.faults || b.pages - a.pages || COLLATOR.compare(a.name, b.name));
  // What lies in no subfolder gets a row too, so that the numbers add up.
  const [pages, faults] = ["pages", "faults"].map((key) => parent[key] - sum(folders, (folder) => folder[key]));
  if (pages > 0 || faults > 0) list.append(drawFolder({ name: "in this folder itself", pages, faults, children: new Map() }, most));
  inBatches(folders, (folder) => drawFolder(folder, most, folders.length <= FEW), list);
}

const foldersTab = {
  title: "Folders",
  isShown: about.sizes.pages > 0,
  hint: "Search folders and pages",
  tables: ["pages", "problems", "places"],
  rows(view) {
    const pages = new Map(pagesWithFaults().map(({ url, faults }) => [url, { url, faults, isPage: true }]));
    // A style sheet or a sitemap has faults too, and is no page.
    for (const [url, faults] of faultsByUrl()) if (!pages.has(url)) pages.set(url, { url, faults, isPage: false });
    const words = wordsOf(view.q);
    return [...pages.values()].filter((page) => matches(words, page, ({ url }) => [url]));
  },
  count(pages) {
    const faults = sum(pages, (page) => page.faults);
    return `${counted(sum(pages, (page) => page.isPage), "page")} with ${counted(faults, "fault")}${faults > 1 ? ", counting each link" : ""}`;
  },
  draw(holder, pages) {
    const top = treeOf(pages);
    const greatest = (key) => [...top.children.values()].reduce((most, root) => Math.max(most, root[key]), 0);
    drawSubfolders(holder.appendChild(element("ul", "tree")), top, { pages: greatest("pages"), faults: greatest("faults") });
  },
};
