"""A page's anchors, and the one that a missing fragment probably meant."""

from bisect import bisect_left
from difflib import get_close_matches
from functools import cached_property
from urllib.parse import unquote

from crawlerproj.extract.fragments import names_anchor

NEIGHBOURS = 12
LONGEST_COMPARED = 200
LEAST_SIMILARITY = 0.75


class Anchors:
    def __init__(self, names: list[str]) -> None:
        self._names = frozenset(names)

    def has(self, fragment: str) -> bool:
        return names_anchor(fragment, self._names)

    def nearest(self, fragment: str) -> str | None:
        """Return the anchor most like a fragment, if any is close."""
        wanted = unquote(fragment).casefold()
        if len(wanted) > LONGEST_COMPARED:
            return None
        # Comparing with every anchor of a long page is slow. A typo leaves the start or the end of a name whole,
        # so its neighbours in the two sort orders are enough.
        candidates = {
            *_around(self._forwards, wanted),
            *(name[::-1] for name in _around(self._backwards, wanted[::-1])),
        }
        best = get_close_matches(wanted, candidates, n=1, cutoff=LEAST_SIMILARITY)
        return self._spellings[best[0]] if best else None

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.casefold(): name for name in sorted(self._names)}

    @cached_property
    def _forwards(self) -> list[str]:
        return sorted(self._spellings)

    @cached_property
    def _backwards(self) -> list[str]:
        return sorted(name[::-1] for name in self._spellings)


def _around(names: list[str], name: str) -> list[str]:
    place = bisect_left(names, name)
    return names[max(0, place - NEIGHBOURS) : place + NEIGHBOURS]
