"""Where inline SVG and MathML start and end. In them `title`, `style` and the like are not HTML's elements."""

from typing import Literal, NamedTuple

from crawlerproj.extract.html.tokens import Attributes

Namespace = Literal["html", "svg", "math"]

# A start tag of these ends foreign content that was left open.
_HTML_ONLY = frozenset({
    "b", "big", "blockquote", "body", "br", "center", "code", "dd", "div", "dl", "dt", "em", "embed", "h1", "h2", "h3",
    "h4", "h5", "h6", "head", "hr", "i", "img", "li", "listing", "menu", "meta", "nobr", "ol", "p", "pre", "ruby", "s",
    "small", "span", "strike", "strong", "sub", "sup", "table", "tt", "u", "ul", "var",
})  # fmt: skip
# Void elements, and those whose end tag may be left out.
_UNTRACKED = frozenset({
    "area", "base", "br", "col", "dd", "dt", "embed", "frame", "hr", "image", "img", "input", "li", "link", "meta",
    "option", "p", "param", "source", "track", "wbr",
})  # fmt: skip
_HOLD_HTML = {"svg": {"foreignobject", "desc", "title"}, "math": {"mi", "mo", "mn", "ms", "mtext"}}
# An end tag is matched against this many open elements, which keeps a deep drawing linear.
_SEARCHED = 32


class _Element(NamedTuple):
    name: str
    namespace: Namespace
    children: Namespace


class ForeignContent:
    """The open elements from the outermost `svg` or `math` inwards."""

    def __init__(self) -> None:
        self.open: list[_Element] = []

    def start(self, name: str, attributes: Attributes, *, self_closing: bool) -> Namespace:
        """Take a start tag, and return its element's namespace."""
        if name in _HTML_ONLY or (name == "font" and not attributes.keys().isdisjoint(("color", "face", "size"))):
            self._return_to_html()
        namespace = self.open[-1].children if self.open else "html"
        if namespace == "html" and name in ("svg", "math"):
            namespace = "svg" if name == "svg" else "math"
        if namespace == "html":
            if self.open and name not in _UNTRACKED:
                self.open.append(_Element(name, "html", "html"))
        elif not self_closing:
            encoding = attributes.get("encoding", "").lower() if name == "annotation-xml" else ""
            holds_html = name in _HOLD_HTML[namespace] or encoding in ("text/html", "application/xhtml+xml")
            self.open.append(_Element(name, namespace, "html" if holds_html else namespace))
        return namespace

    def end(self, name: str) -> Namespace:
        """Take an end tag, and return the namespace of the element that it closes."""
        in_html = False
        for depth, element in enumerate(reversed(self.open[-_SEARCHED:]), 1):
            # HTML that is left open inside a drawing keeps the drawing open, short of the end of a template.
            if in_html and element.namespace != "html" and name != "template":
                return "html"
            if element.name == name and (element.namespace == "html" or not in_html):
                del self.open[-depth:]
                return element.namespace
            in_html = in_html or element.namespace == "html"
        # The end of an element around the drawing ends it too. Any other end tag is a stray one.
        if name == "template":
            self.open.clear()
        elif name in _HTML_ONLY or name in ("a", "button", "section", "td", "th", "tr"):
            self._return_to_html()
        return "html"

    def _return_to_html(self) -> None:
        while self.open and self.open[-1].children != "html":
            self.open.pop()
