"""The text of a link that holds more than inline markup, or that is never closed."""

from crawlerproj.extract.html.entities import unescape_text
from crawlerproj.extract.limits import MAX_LINK_TEXT
from crawlerproj.extract.references import collapse
from crawlerproj.records import Link

_BLOCKS = frozenset({
    "address", "article", "aside", "blockquote", "caption", "center", "dd", "div", "dl", "dt", "fieldset", "figcaption",
    "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "li", "main", "nav", "ol", "p", "pre",
    "section", "table", "td", "th", "tr", "ul",
})  # fmt: skip
# An item or a cell ends the one before it, and so the link, unless its container began inside the link.
_CONTAINERS = {"li": ("ul", "ol"), "dd": ("dl",), "dt": ("dl",), "td": ("table",), "th": ("table",), "tr": ("table",)}
_MAX_PIECES = 500


class LinkText:
    """Gathers the text of an open link. Methods that take markup return whether the link goes on."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._pieces: list[str] = []
        self._alt = ""
        self._blocks: list[str] = []

    def add_text(self, source: str) -> bool:
        self._pieces.append(unescape_text(source[: 20 * MAX_LINK_TEXT]))
        return len(self._pieces) < _MAX_PIECES

    def start_tag(self, name: str, alt: str) -> bool:
        if name == "a" or (name in _CONTAINERS and not any(each in self._blocks for each in _CONTAINERS[name])):
            return False
        if name in _BLOCKS:
            self._blocks.append(name)
        if name in _BLOCKS or name == "br":
            self._pieces.append(" ")
        elif name == "img" and not self._alt:
            self._alt = collapse(alt)
        return True

    def end_tag(self, name: str) -> bool:
        if name not in _BLOCKS:
            return name != "a"
        if name not in self._blocks:
            return False
        self._blocks.remove(name)
        self._pieces.append(" ")
        return True

    def finish(self) -> None:
        self._link["text"] = collapse("".join(self._pieces)) or self._alt
