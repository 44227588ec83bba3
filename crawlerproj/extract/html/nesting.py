"""Repairs a page that nests deeper than the parser allows, as with a `<font>` that every row leaves open."""

from collections import Counter

from turbohtml import Document, Element

from crawlerproj.extract.caps import Caps
from crawlerproj.extract.html.tags import BLOCKS

# The parser leaves an element with so many ancestors empty, and puts its content after it.
_MAX_DEPTH = 511
_NEED_CONTENT = frozenset({"a", "style", "template", "title"})


def ancestors_of_emptied(elements: list[Element], caps: Caps) -> set[Element]:
    """Return the ancestors of the first of `elements` that has lost its content for being too deep."""
    for element in caps.each([element for element in elements if not len(element) and element.tag in _NEED_CONTENT]):
        if len(ancestors := list(element.ancestors)) >= _MAX_DEPTH:
            return {ancestor for ancestor in ancestors if isinstance(ancestor, Element)}
    return set()


def unnested(markup: bytes, document: Document, ancestors: set[Element], kept: set[str], caps: Caps) -> bytes:
    """Make void the start tags that pile up in `ancestors`, but none in `kept`. `document` needs source locations."""
    # The parser's offsets count in this form of the text.
    source = markup.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
    names = {name for name, count in Counter(each.tag for each in ancestors).items() if count > 20}
    starts: dict[int, str] = {}
    for element in caps.each(list(document.iter_elements(names - kept))):
        if (location := element.source_location) and (location.end_tag is None or element in ancestors):
            starts[location.start_tag.start_offset] = element.tag
    pieces: list[str] = []
    end = 0
    for start, name in sorted(starts.items()):
        pieces += (source[end:start], "<br" if name in BLOCKS else "<wbr")
        end = start + 1 + len(name)
    return "".join((*pieces, source[end:])).encode()
