"""How much one document may ask of the reader. Each limit is far above what real sites need."""

import re

from crawlerproj.errors import UrlError
from crawlerproj.extract.searching import occurrences

MAX_REFERENCES = 100_000
MAX_URL_CHARACTERS = 16_000_000
MAX_STEPS = 500_000
MAX_ENTITIES = 1_000_000
MAX_TAGS = 1_500_000
MAX_NESTING = 20_000
MAX_SECONDS = 5
MAX_MEMORY = 500_000_000
#: Longer link texts, titles and meta values are cut, which fails nothing.
MAX_LINK_TEXT = 1_000
MAX_VALUE = 10_000

# Elements that are void, or that the next of their kind closes, do not nest.
_NESTING_TAG = re.compile(
    rb"<(?!(?:a|area|br|col|d[dt]|hr|img|input|li|link|meta|option|p|source|t[dhr]|wbr)[\s/>])[a-z][^<>]*+(?<!/)>",
    re.IGNORECASE,
)


def too_many(limit: int, what: str) -> UrlError:
    return UrlError("too_complex", f"more than {limit:,} {what}")


class Budget:
    """Counts the work on one document that is done item by item in Python."""

    left = MAX_STEPS

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise too_many(MAX_STEPS, "steps through CSS and the content of links")


def check_markup(text: bytes) -> int:
    """Refuse markup with a flood of tags, character references or nested elements. Return how many tags it may have."""
    count = len(text) // 3 if len(text) < 3 * MAX_NESTING else occurrences(text, b"<")
    if len(text) > MAX_ENTITIES and occurrences(text, b"&") > MAX_ENTITIES:
        raise too_many(MAX_ENTITIES, "character references")
    if count > MAX_TAGS:
        raise too_many(MAX_TAGS, "tags")
    # So many start tags fill at least three strides, so probing for end tags finds them without reading the page.
    position = MAX_NESTING
    while count > MAX_NESTING and position < len(text):
        end = text.find(b"</", position)
        end = len(text) if end < 0 else end
        if end - position > MAX_NESTING:
            tags = _NESTING_TAG.finditer(text, text.rfind(b"</", 0, position + 1) + 1, end)
            if any(number > MAX_NESTING for number, _ in enumerate(tags, 1)):
                raise too_many(MAX_NESTING, "nested elements")
        position = end + MAX_NESTING
    return count
