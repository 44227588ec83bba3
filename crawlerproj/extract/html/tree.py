"""A page's tree, less what a browser does not show."""

import re
from collections.abc import Callable
from functools import cache
from itertools import chain

from turbohtml import Comment, Element, Namespace, Node, Text

from crawlerproj.extract.caps import Caps
from crawlerproj.extract.html.nesting import ancestors_of_emptied, unnested
from crawlerproj.extract.html.parsing import parse
from crawlerproj.extract.html.tags import RAW_TEXT, WITH_BACKGROUND

_LINKS = "a[href]"
_OTHER_LINKS = (r"a[xlink\:href]", "area", "frame", "iframe", "meta[http-equiv=refresh i]")
_STYLED = '[style*="("]'
_BACKGROUND = "[background]"

# Added to the markup. It is a comment, unless an element such as `script` is still open and takes it for text.
_END = "<!--end-of-page"

_CDATA = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|(<!--.*?(?:-->|\Z))", re.DOTALL)
_SELF_CLOSED = re.compile(rb"""(<([a-zA-Z][^\s<>/]*+)(?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+')*+)/>""")


class Tree:
    """The tree of UTF-8 markup. A template is empty, unless it is a shadow root."""

    #: In document order, the elements that may be links.
    links: list[Element]
    #: Those of them that are no `a`, or have an `xlink:href`.
    other_links: list[Element]
    #: In document order, those that have one of `names` or may name an image in their style, and a few more.
    elements: list[Element]
    #: Those of them whose `style` or `background` may name an image.
    decorated: set[Element]
    #: A selector for one tag needs no walk: the parser keeps an index of tags, until the tree is changed.
    select: Callable[[str], list[Element]]
    warning: str | None

    def __init__(self, markup: bytes, names: tuple[str, ...], *, lines: bool) -> None:
        self.caps, self.size = Caps(), len(markup)
        self._names = _with_raw_text(names)
        self._build(markup, lines)
        if self._too_deep():
            if not lines:
                # The repair needs to know where each tag is, which is too slow to note for every page.
                self._build(markup, lines=True)
            kept = {*self._names, "a", "math", "svg"}
            self._build(unnested(markup, self._document, self._too_deep(), kept, self.caps), lines)
            if self._too_deep():
                self.warning = "elements are nested over 500 deep, so some links may lack their text"

    def anchors(self) -> list[str]:
        """Return each distinct `id`, and `name` of an `a`."""
        found: dict[str | None, None] = {}
        for element in self.caps.each(self.select("[id],a[name]")):
            if element.tag == "a":
                found[element.attr("name")] = None
            found[element.attr("id")] = None
        return list(filter(None, found))

    def drop_raw_text(self) -> None:
        """Empty the scripts, style sheets and the like, which are no part of the text around them."""
        for element in self.caps.each(self.elements):
            if element.tag in RAW_TEXT and _is_raw_text(element) and len(element) and type(element[0]) is Text:
                element[0].extract()

    def _build(self, markup: bytes, lines: bool) -> None:
        self._document = parse(markup + _END.encode(), self.caps, lines=lines)
        self.select = select = self._document.select
        unclosed = self._remove_end()
        self.warning = unclosed and f"<{unclosed}> is never closed, and hides the rest of the page"
        for template in self.caps.each(select("template")):
            if _is_inert(template):
                template.clear()
        self.decorated = set(select(_STYLED))
        for element in self.caps.each(select(_BACKGROUND)):
            if element.tag in WITH_BACKGROUND:
                self.decorated.add(element)
        if self.decorated:
            self.elements = select(",".join((*self._names, _STYLED, _BACKGROUND)))
        else:
            # This takes a fraction of that selector's time.
            self.elements = list(self._document.iter_elements(self._names))
        self.other_links = list(chain(*map(select, _OTHER_LINKS)))
        self.links = select(",".join((_LINKS, *_OTHER_LINKS)) if self.other_links else _LINKS)

    def _remove_end(self) -> str | None:
        """Take `_END` out of any text, and return the element that it was the raw text of."""
        last: Node = self._document
        while len(last):
            last = last[-1]
        for node in () if type(last) is Comment else self._document.descendants:
            if type(node) is Text and node.data.endswith(_END):
                node.data = node.data.removesuffix(_END)
                # The content of an element that is nested too deep comes after it.
                for holder in (node.parent, node.previous_sibling):
                    if isinstance(holder, Element) and holder.tag in (*RAW_TEXT, "plaintext"):
                        return holder.tag
                break
        return None

    def _too_deep(self) -> set[Element]:
        return ancestors_of_emptied(self.select("a:empty") + self.elements, self.caps)


@cache
def _with_raw_text(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(RAW_TEXT.union(names, ("template",)))


def _is_raw_text(element: Element) -> bool:
    return element.namespace is Namespace.HTML or element.tag in ("script", "style")


def _is_inert(template: Element) -> bool:
    mode = template.attr("shadowrootmode") or ""
    return template.namespace is Namespace.HTML and mode.lower() not in ("open", "closed")


def line_of(element: Element) -> int:
    """Return the line of an element's start tag, or 1 if the parser supplied the element."""
    return element.source_line or 1


def xhtml_as_html(markup: bytes) -> bytes:
    """Spell out what only XML has: CDATA sections, and elements that close themselves."""
    markup = _CDATA.sub(lambda match: match[2] or match[1].replace(b"<", b"&lt;"), markup)
    return _SELF_CLOSED.sub(rb"\1></\2>", markup)
