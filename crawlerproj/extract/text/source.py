"""What goes to an extraction, and what it gives. The libraries that do the work load only in the helper process."""

from typing import Literal, NamedTuple, TypedDict

from crawlerproj.extract.mime import HTML_TYPES, sniff

Format = Literal["html", "pdf", "text"]

_FORMATS: dict[str, Format] = {
    **dict.fromkeys(HTML_TYPES, "html"),
    **dict.fromkeys(("application/pdf", "application/x-pdf"), "pdf"),
    **dict.fromkeys(("text/plain", "text/markdown", "text/x-markdown"), "text"),
}
#: What servers say of a file whose ending they do not know.
_UNSPECIFIC = ("application/octet-stream", "binary/octet-stream")
#: The declared types whose bodies may have text.
TEXT_TYPES = frozenset({*_FORMATS, *_UNSPECIFIC})


class TextSource(NamedTuple):
    body: bytes
    url: str
    content_type: str | None = "text/html"
    format: Format = "html"
    markdown: bool = False
    whole_page: bool = False


class TextFields(TypedDict, total=False):
    text: str
    author: str
    published: str
    warning: str


def format_of(body: bytes, url: str, content_type: str | None, *, nosniff: bool) -> Format | None:
    """Return how a response is read for its text, or None if it has none."""
    kind = sniff(content_type, body, nosniff=nosniff)
    if kind in _UNSPECIFIC:
        kind = sniff(None, body)
        if kind != "application/pdf":
            is_named = url.partition("?")[0].lower().endswith((".md", ".markdown", ".txt"))
            return "text" if is_named and kind.startswith("text/") else None
    return _FORMATS.get(kind)
