"""A page's links, with their text."""

from turbohtml import Element, Namespace, Text

from crawlerproj.extract.hrefs import PADDING
from crawlerproj.extract.html.refresh import refresh_url
from crawlerproj.extract.html.tags import BLOCKS
from crawlerproj.extract.html.tree import Tree, line_of
from crawlerproj.extract.limits import MAX_LINK_TEXT, MAX_REFERENCES, Budget
from crawlerproj.extract.references import References, collapse

# These, the most common elements in links, neither hide text nor set it apart.
_WITH_MARKUP = "a[href]:has(:not(span,code,img,b,i,em,strong,svg,path,use))"
# Links are read in batches, which is quicker. The parser copies an unclosed link into each paragraph, so every href of
# a batch may be as long as the page.
_BATCH_LINKS, _BATCH_CHARACTERS = 250, 32_000_000


def read_links(tree: Tree, references: References, *, refreshed: bool) -> None:
    """Add the links in document order, which changes the tree's text.

    Browsers obey only the first refresh, so `refreshed` leaves out the page's.
    """
    refresh = None if refreshed else next(filter(_is_refresh, tree.caps.each(tree.other_links)), None)
    unusual, budget = _unusual_links(tree), references.budget
    with_rel = set(tree.select("a[rel]") + (tree.select("area[rel]") if tree.other_links else []))
    tree.drop_raw_text()
    batch_size = max(1, min(_BATCH_LINKS, _BATCH_CHARACTERS // (tree.size + 1)))
    for batch in tree.caps.pieces(tree.links, batch_size):
        if unusual and not unusual.isdisjoint(batch):
            found = {each: _href(each, refresh) if each in unusual else each.attr("href") for each in batch}
            elements = [each for each, href in found.items() if href is not None]
            hrefs = [href for href in found.values() if href is not None]
            texts = [_text(each, budget) if each in unusual else collapse(each.text) or _alt(each) for each in elements]
        else:
            elements, hrefs = batch, [each.attr("href") or "" for each in batch]
            texts = [collapse(each.text) or _alt(each) for each in batch]
        links = references.add_links(hrefs, texts)
        if references.check or refresh is not None or (with_rel and not with_rel.isdisjoint(elements)):
            for element, link in zip(elements, links, strict=True):
                if element in with_rel and (rel := collapse(element.attr("rel") or "").lower()):
                    link["rel"] = rel
                if references.check:
                    link["line"] = line_of(element)
                if element is refresh:
                    references.refresh = link["url"]


def add_refresh_header(value: str, references: References) -> bool:
    """Add where it leads, and tell whether browsers obey it."""
    if href := refresh_url(value):
        [link] = references.add_links([href], [""])
        references.refresh = link["url"]
        if references.check:
            link["line"] = 1
    return href is not None


def _unusual_links(tree: Tree) -> set[Element]:
    """Return those that need `_href` and `_text`. For the rest, the attribute and the plain text are right."""
    # The selector is slow on a flood of links, and MathML's `a` is no link.
    if len(tree.links) > MAX_REFERENCES or tree.select("math"):
        return set(tree.links)
    return set(tree.other_links + tree.select(_WITH_MARKUP))


def _is_refresh(element: Element) -> bool:
    return element.tag == "meta" and refresh_url(element.attr("content") or "") is not None


def _href(element: Element, refresh: Element | None) -> str | None:
    """Return None for an element that is no link after all."""
    name, namespace = element.tag, element.namespace
    if name == "a" and namespace is Namespace.SVG:
        return element.attr("href", element.attr("xlink:href"))
    if element is refresh:
        return refresh_url(element.attr("content") or "") or None
    if name == "meta" or namespace is not Namespace.HTML:
        return None
    if name in ("a", "area"):
        return element.attr("href")
    src = element.attr("src") or ""
    return src if src.strip(PADDING) and (name == "frame" or element.attr("srcdoc") is None) else None


def _text(link: Element, budget: Budget) -> str:
    """Return a link's content on one line, or else the `alt` of its image."""
    if (name := link.tag) != "a":
        return "" if name == "meta" else collapse(link.attr("alt" if name == "area" else "title") or "")
    pieces = [*link.strings]
    if len(pieces) == 1 and (text := collapse(pieces[0])):
        return text
    # Links can nest, and then the same content is read again and again.
    budget.spend(len(elements := list(link.iter_elements())))
    for element in elements:
        if element.tag in BLOCKS:
            element.insert_before(Text(" "))
            element.insert_after(Text(" "))
    text = link.text
    budget.spend(len(text) // MAX_LINK_TEXT)
    return collapse(text) or _alt(link)


def _alt(link: Element) -> str:
    for image in link.iter_elements("img"):
        if alt := collapse(image.attr("alt") or ""):
            return alt
    return ""
