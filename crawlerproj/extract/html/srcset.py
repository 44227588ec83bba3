"""The URLs in a `srcset` attribute, by the HTML standard's parser."""

import re
from collections.abc import Iterator

# A URL runs to white space, commas and all. Descriptors run to a comma outside parentheses.
_CANDIDATE = re.compile(r"([^\t\n\f\r ,][^\t\n\f\r ]*+)(?:(?<=,)|((?:[^,(]++|\([^)]*+\)?)*+))")
_SPACE = r"[\t\n\f\r ]"
_POSITIVE = r"0*+[0-9]++"
_DENSITY = r"(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++|-0++(?:\.0++)?)(?:[eE][+-]?[0-9]++)?x"
_VALID_DESCRIPTORS = re.compile(
    rf"{_SPACE}*+(?:{_DENSITY}|{_POSITIVE}w(?:{_SPACE}++{_POSITIVE}h)?|{_POSITIVE}h{_SPACE}++{_POSITIVE}w)?{_SPACE}*+"
)


def srcset_urls(value: str) -> Iterator[str]:
    """Yield each candidate's URL, or "" for a candidate that a browser drops for its descriptors."""
    for candidate in _CANDIDATE.finditer(value):
        yield candidate[1].rstrip(",") if _VALID_DESCRIPTORS.fullmatch(candidate[2] or "") else ""
