"""A page's links, with their text."""

from selectolax.lexbor import LexborNode

from crawlerproj.extract.hrefs import PADDING
from crawlerproj.extract.html.refresh import refresh_url
from crawlerproj.extract.html.source_lines import LINE, line_of, unmarked
from crawlerproj.extract.html.tree import Tree, attributes_of
from crawlerproj.extract.limits import MAX_LINK_TEXT, Budget
from crawlerproj.extract.references import References, collapse
from crawlerproj.records import Link

_BREAK_TEXT = frozenset({
    "address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "div", "dl", "dt", "fieldset",
    "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "li", "main", "nav", "ol",
    "p", "pre", "section", "table", "td", "th", "tr", "ul",
})  # fmt: skip


def read_links(tree: Tree, references: References, *, refreshed: bool) -> None:
    """Add the links in document order. Browsers obey only the first refresh, so `refreshed` leaves out the page's."""
    resolve, links, targets, check = references.resolver.resolve, references.links, references.targets, references.check
    nodes, others = tree.link_elements()
    for node in nodes:
        attributes = node.attributes
        href = attributes.get("href")
        if not href or (others and node.mem_id in others) or (check and LINE in href):
            if node.tag != "meta":
                _add_link(node, tree.namespace(node), references)
            elif not refreshed:
                refreshed = add_refresh(attributes_of(node).get("content", ""), references, line_of(attributes))
            continue
        # This does the work of `_add_link` for an ordinary `<a href>`, at half the cost. A page may have thousands.
        url, target, valid = resolve(href)
        text = node.text(True, "\0")
        is_one_piece = "\0" not in text and len(text) <= MAX_LINK_TEXT and not (check and LINE in text)
        link: Link = {"url": url, "text": (is_one_piece and " ".join(text.split())) or _text(node, references.budget)}
        if "rel" in attributes and (rel := collapse(unmarked(attributes["rel"] or "")).lower()):
            link["rel"] = rel
        if check:
            link["line"] = line_of(attributes)
        if target:
            targets[target] = None
        elif not valid:
            references.invalid[url] = None
        links.append(link)


def add_refresh(value: str, references: References, line: int) -> bool:
    """Add where a refresh leads, and tell whether browsers obey it."""
    href = refresh_url(value)
    if href:
        references.add_link(href, "", "", line)
    return href is not None


def _add_link(node: LexborNode, namespace: str, references: References) -> None:
    name, attributes = node.tag, attributes_of(node)
    get, line = attributes.get, line_of(attributes)
    if name == "a" and namespace != "math":
        href = get("href", get("xlink:href") if namespace == "svg" else None)
        if href is not None:
            references.add_link(href, _text(node, references.budget), get("rel", ""), line)
    elif name == "area" and namespace == "html" and "href" in attributes:
        references.add_link(attributes["href"], collapse(get("alt", "")), get("rel", ""), line)
    elif name in ("frame", "iframe") and namespace == "html":
        shows_src = name == "frame" or "srcdoc" not in attributes
        if shows_src and get("src", "").strip(PADDING):
            references.add_link(attributes["src"], collapse(get("title", "")), "", line)


def _text(link: LexborNode, budget: Budget) -> str:
    """Return a link's content on one line, or else the `alt` of its image."""
    alt, nodes = "", list(link.traverse())
    for node in nodes:
        name = node.tag
        if name in _BREAK_TEXT:
            node.insert_before(" ")
            node.insert_after(" ")
        elif name == "img" and not alt:
            alt = collapse(attributes_of(node).get("alt", ""))
    text = link.text()
    # Links can nest, and then the same content is read again and again.
    budget.spend(len(nodes) + len(text) // MAX_LINK_TEXT)
    return collapse(unmarked(text)) or alt
