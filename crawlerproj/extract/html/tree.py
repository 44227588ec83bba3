"""A page's tree, less what a browser does not show."""

import re
from collections import Counter

from turbohtml import Comment, Element, Namespace, Node, Text

from crawlerproj.extract.caps import Caps
from crawlerproj.extract.html.parsing import parse

#: Their text stands apart from the text around them.
BLOCKS = frozenset({
    "address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "div", "dl", "dt", "fieldset",
    "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "li", "main", "nav", "ol",
    "p", "pre", "section", "table", "td", "th", "tr", "ul",
})  # fmt: skip
_LINKS = ("a", "area", "frame", "iframe", "meta")
_RAW_TEXT = frozenset({"iframe", "noembed", "noframes", "script", "style", "textarea", "title", "xmp"})
_STYLED = '[style*="("],[background]'

# Added to the markup. It is a comment, unless an element such as `script` is still open and takes it for text.
_END = "<!--end-of-page"
# The parser leaves an element with so many ancestors empty, and puts its content after it.
_MAX_DEPTH = 511
_NEED_CONTENT = frozenset({"a", "style", "template", "title"})

_CDATA = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|(<!--.*?(?:-->|\Z))", re.DOTALL)
_SELF_CLOSED = re.compile(rb"""(<([a-zA-Z][^\s<>/]*+)(?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+')*+)/>""")


class Tree:
    """The tree of UTF-8 markup. A template is empty, unless it is a shadow root."""

    #: In document order, the elements that may be links.
    links: list[Element]
    #: Likewise those that have one of `names` or may name an image in their style, and a few more.
    elements: list[Element]
    warning: str | None

    def __init__(self, markup: bytes, names: tuple[str, ...], *, lines: bool) -> None:
        self.caps = Caps()
        self._names = (*names, *_RAW_TEXT, "template")
        self._build(markup, lines)
        if self._ancestors_of_emptied():
            self._build(self._unnested(markup), lines)
            if self._ancestors_of_emptied():
                self.warning = "elements are nested over 500 deep, so some links may lack their text"

    def anchors(self) -> list[str]:
        """Return each distinct `id`, and `name` of an `a`."""
        found: dict[str | None, None] = {}
        for element in self.caps.each(self._document.select("[id],a[name]")):
            if element.tag == "a":
                found[element.attr("name")] = None
            found[element.attr("id")] = None
        return list(filter(None, found))

    def drop_raw_text(self) -> None:
        """Empty the scripts, style sheets and the like, which are no part of the text around them."""
        for element in self.caps.each(self.elements):
            if element.tag in _RAW_TEXT and _is_raw_text(element) and len(element) and type(element[0]) is Text:
                element[0].extract()

    def _build(self, markup: bytes, lines: bool) -> None:
        self._document = parse(markup + _END.encode(), self.caps, lines=lines)
        unclosed = self._remove_end()
        self.warning = unclosed and f"<{unclosed}> is never closed, and hides the rest of the page"
        self.elements = self._find()
        if inert := [element for element in self.elements if element.tag == "template" and _is_inert(element)]:
            for template in self.caps.each(inert):
                template.clear()
            self.elements = self._find()
        self.links = list(self._document.iter_elements(_LINKS))

    def _find(self) -> list[Element]:
        if self._document.select_one(_STYLED):
            return self._document.select(",".join((*self._names, _STYLED)))
        # This is quicker than a selector.
        return list(self._document.iter_elements(self._names))

    def _remove_end(self) -> str | None:
        """Take `_END` out of any text, and return the element that it was the raw text of."""
        last: Node = self._document
        while len(last):
            last = last[-1]
        for node in () if type(last) is Comment else self._document.descendants:
            if type(node) is Text and node.data.endswith(_END):
                node.data = node.data.removesuffix(_END)
                parent = node.parent
                return parent.tag if isinstance(parent, Element) and parent.tag in (*_RAW_TEXT, "plaintext") else None
        return None

    def _ancestors_of_emptied(self) -> list[Element]:
        """Return the ancestors of the first element that has lost its content for being too deep."""
        empty = [element for element in self.links + self.elements if not len(element) and element.tag in _NEED_CONTENT]
        for element in self.caps.each(empty):
            if len(ancestors := list(element.ancestors)) >= _MAX_DEPTH:
                return [ancestor for ancestor in ancestors if isinstance(ancestor, Element)]
        return []

    def _unnested(self, markup: bytes) -> bytes:
        """Make void the start tags that nest so deeply, such as a `<font>` that every row leaves open."""
        source = markup.decode(errors="replace").replace("\r\n", "\n")
        self._build(source.encode(), lines=True)
        ancestors = set(self._ancestors_of_emptied())
        names = {name for name, count in Counter(each.tag for each in ancestors).items() if count > 20}
        starts: dict[int, str] = {}
        for element in self.caps.each(list(self._document.iter_elements(names - {*self._names, *_LINKS, "svg"}))):
            if (location := element.source_location) and (location.end_tag is None or element in ancestors):
                starts[location.start_tag.start_offset] = element.tag
        pieces: list[str] = []
        end = 0
        for start, name in sorted(starts.items()):
            pieces += (source[end:start], "<br" if name in BLOCKS else "<wbr")
            end = start + 1 + len(name)
        return "".join((*pieces, source[end:])).encode()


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
