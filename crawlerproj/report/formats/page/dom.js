// Building elements. Text from crawled pages enters the document only as text nodes, and as the href of a link that
// is http(s) or stays in this file.

const BATCH = 100;
const NUMBERS = new Intl.NumberFormat("en");

const byId = (id) => document.getElementById(id);
const number = (value) => NUMBERS.format(value);
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const isWebUrl = (text) => /^https?:\/\/\S+$/.test(text);

/** Children that are null or false are left out. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => (child ?? false) !== false));
  return node;
}

const span = (className, ...children) => element("span", className, ...children);
const button = (className, onclick, ...children) => Object.assign(element("button", className, ...children), { onclick });
const link = (className, href, ...children) => Object.assign(element("a", className, ...children), { href });

/** A URL of the crawled web, which opens beside the report. */
function address(url, text = url) {
  if (!isWebUrl(url)) return span("url", text);
  return Object.assign(link("url outside", url, text), { target: "_blank", rel: "noreferrer" });
}

/** A bar as long as a share of its track. */
function bar(className, share) {
  const node = span(`bar ${className}`);
  node.style.width = `${100 * share}%`;
  return node;
}

/** Fill `list` a batch at a time, so that thousands of rows cost nothing until they are wanted. */
function inBatches(items, draw, list, holder = list, batch = BATCH) {
  let shown = 0;
  const more = button("more", () => {
    // The keyboard goes on from the first new row.
    const [first] = showBatch();
    first.tabIndex = -1;
    first.focus({ preventScroll: true });
  });
  function showBatch() {
    const rows = items.slice(shown, (shown += batch)).map((item) => draw(item));
    list.append(...rows);
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    if (shown < items.length) holder.append(more);
    else more.remove();
    return rows;
  }
  showBatch();
}

/** The rows that the reader opened or closed, which are so again on coming back to their list. */
const toggled = new Map();

/** A row that opens, and draws its body the first time that it does. */
function disclosure(key, className, cells, drawBody, open) {
  const body = element("div", "body");
  const summary = element("summary", "", ...cells);
  const node = element("details", className, summary, body);
  const fill = () => node.open && !body.hasChildNodes() && drawBody(body);
  summary.addEventListener("click", () => toggled.set(key, !node.open));
  node.addEventListener("toggle", fill);
  node.open = toggled.get(key) ?? open;
  fill();
  return node;
}
