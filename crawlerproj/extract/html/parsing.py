"""Runs turbohtml's parser within the caps on time and memory."""

import re

import turbohtml

from crawlerproj.extract.caps import Caps
from crawlerproj.extract.limits import check_markup
from crawlerproj.extract.searching import lower_case

# The parser's worst time is quadratic in the tags. With no more than these it stays near MAX_SECONDS.
_FEW_TAGS = 25_000
# One tag can cost a step for each before it. So a piece has this many bytes over the number of tags: seconds at worst.
_PIECE_STEPS = 100_000_000
_SELECTED_CONTENT = re.compile(rb"(</?)selectedcontent", re.IGNORECASE)


def parse(markup: bytes, caps: Caps, *, lines: bool) -> turbohtml.Document:
    """Return the tree of UTF-8 markup. A shadow root stays in it as the content of its template.

    Raises UrlError where a limit is passed.
    """
    if (tags := check_markup(markup)) > _FEW_TAGS:
        size = _PIECE_STEPS // tags
        lowered = lower_case(markup)
        if b"<selectedcontent" in lowered:
            # Each would get a copy of its option, all in one step at the end. The copies hold no new URL.
            markup = _SELECTED_CONTENT.sub(rb"\1span", markup)
        if b"shadowrootmode" not in lowered:
            return _parse_in_pieces(markup, size, caps, lines)
        # In pieces the parser always takes shadow roots out of the tree, and version 1.16 crashes on deeply nested
        # ones. So this run only shows that the page keeps within the caps.
        _parse_in_pieces(markup.lower().replace(b"shadowrootmode", b"x"), size, caps, lines)
    # Python's decoder is the quicker.
    text = markup.decode(errors="replace")
    return turbohtml.parse(text, positions=lines, source_locations=lines, allow_declarative_shadow_roots=False)


def _parse_in_pieces(markup: bytes, size: int, caps: Caps, lines: bool) -> turbohtml.Document:
    """This takes half as long again, but can be stopped."""
    parser = turbohtml.IncrementalParser(positions=lines, source_locations=lines)
    for piece in caps.pieces(markup, size):
        parser.feed(piece)
    return parser.close()
