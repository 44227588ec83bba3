"""A page's tree as turbohtml builds it, less what a browser does not show."""

import re

from turbohtml import Element, Namespace, Text

from crawlerproj.extract.caps import Caps
from crawlerproj.extract.html.parsing import parse

# Added to the markup. It is a comment, unless an element such as `script` is still open and takes it for text.
_END = "<?end-of-page"

_RAW_TEXT = frozenset({"iframe", "noembed", "noframes", "script", "style", "textarea", "title", "xmp"})
_STYLED = '[style*="("],[background]'

_CDATA = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|(<!--.*?(?:-->|\Z))", re.DOTALL)
_SELF_CLOSED = re.compile(rb"""(<([a-zA-Z][^\s<>/]*+)(?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+')*+)/>""")


class Tree:
    """The tree of UTF-8 markup. A template is empty, unless it is a shadow root."""

    def __init__(self, markup: bytes, names: tuple[str, ...], *, lines: bool) -> None:
        self.caps = Caps()
        self._document = parse(markup + _END.encode(), self.caps, lines=lines)
        names = (*names, *_RAW_TEXT, "template")
        #: In document order, the elements that have one of `names` or may name an image in their style, and a few more.
        self.elements = self._find(names)
        if inert := [element for element in self.elements if element.tag == "template" and _is_inert(element)]:
            for template in self.caps.each(inert):
                template.clear()
            self.elements = self._find(names)
        self._raw = [element for element in self.elements if element.tag in _RAW_TEXT and _is_raw_text(element)]
        #: The element that the page ends in, if its content is raw text.
        self.unclosed: str | None = None
        if self._raw and (text := self._raw[-1].text).endswith(_END):
            self.unclosed, self._raw[-1].text = self._raw[-1].tag, text.removesuffix(_END)

    def named(self, names: tuple[str, ...]) -> list[Element]:
        return list(self._document.iter_elements(names))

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
        for element in self.caps.each(self._raw):
            if len(element) and isinstance(content := element[0], Text):
                content.extract()

    def _find(self, names: tuple[str, ...]) -> list[Element]:
        # A selector is slower.
        is_styled = self._document.select_one(_STYLED)
        return self._document.select(",".join((*names, _STYLED))) if is_styled else self.named(names)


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
