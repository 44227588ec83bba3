"""A page's links, with their text."""

from turbohtml import Element, Namespace, Text

from crawlerproj.extract.hrefs import PADDING
from crawlerproj.extract.html.refresh import refresh_url
from crawlerproj.extract.html.tags import BLOCKS
from crawlerproj.extract.html.tree import Tree, line_of
from crawlerproj.extract.limits import MAX_LINK_TEXT, MAX_REFERENCES, Budget
from crawlerproj.extract.references import References, collapse
from crawlerproj.records import Link

# These, the most common elements in links, neither hide text nor set it apart.
_WITH_MARKUP = "a:has(:not(span,code,img,b,i,em,strong,svg,path,use))"


def read_links(tree: Tree, references: References, *, refreshed: bool) -> None:
    """Add the links in document order, which changes the tree's text.

    Browsers obey only the first refresh, so `refreshed` leaves out the page's.
    """
    resolve, links, targets, check = references.resolver.resolve, references.links, references.targets, references.check
    # The short way below counts no links, and would take MathML's `a` for one.
    is_ordinary = len(tree.links) <= MAX_REFERENCES and not tree.select("math")
    unusual = {*tree.other_links, *tree.select(_WITH_MARKUP)} if is_ordinary else set()
    with_rel = set(tree.select("a[rel]"))
    tree.drop_raw_text()
    for element in tree.caps.each(tree.links):
        if is_ordinary and not (unusual and element in unusual) and (href := element.attr("href")):
            # This does the work of `_add_link` at half the cost. A page may have thousands.
            url, target, valid = resolve(href)
            link: Link = {"url": url, "text": collapse(element.text) or _alt(element)}
            if with_rel and element in with_rel and (rel := collapse(element.attr("rel") or "").lower()):
                link["rel"] = rel
            if check:
                link["line"] = line_of(element)
            if target:
                targets[target] = None
            elif not valid:
                references.invalid[url] = None
            links.append(link)
        elif element.tag != "meta":
            _add_link(element, references)
        elif not refreshed:
            refreshed = add_refresh(element.attr("content") or "", references, line_of(element))


def add_refresh(value: str, references: References, line: int) -> bool:
    """Add where a refresh leads, and tell whether browsers obey it."""
    href = refresh_url(value)
    if href:
        references.add_link(href, "", "", line)
        references.refresh = references.links[-1]["url"]
    return href is not None


def _add_link(element: Element, references: References) -> None:
    name, namespace, get, line = element.tag, element.namespace, element.attr, line_of(element)
    if name == "a" and namespace is not Namespace.MATHML:
        href = get("href", get("xlink:href") if namespace is Namespace.SVG else None)
        if href is not None:
            references.add_link(href, _text(element, references.budget), get("rel"), line)
    elif name == "area" and namespace is Namespace.HTML and (href := get("href")) is not None:
        references.add_link(href, collapse(get("alt") or ""), get("rel"), line)
    elif name in ("frame", "iframe") and namespace is Namespace.HTML:
        shows_src = name == "frame" or get("srcdoc") is None
        if shows_src and (src := get("src") or "").strip(PADDING):
            references.add_link(src, collapse(get("title") or ""), None, line)


def _text(link: Element, budget: Budget) -> str:
    """Return a link's content on one line, or else the `alt` of its image."""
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
