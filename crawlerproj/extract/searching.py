"""Searching long texts. StringZilla does with vector instructions what `bytes` does one byte at a time."""

from collections.abc import Callable
from typing import Protocol, cast

import stringzilla

_LOWER_CASE = bytes(range(256)).lower()

#: Gives where an ASCII text first has one of the second text's characters, or -1.
find_first_of: Callable[[str, str], int] = stringzilla.find_first_of


class Searchable(Protocol):
    """Positions count from the beginning, and are -1 where nothing is found."""

    def __contains__(self, part: bytes, /) -> bool: ...
    def find(self, part: bytes, start: int, /) -> int: ...
    def find_first_of(self, choices: bytes, start: int, end: int, /) -> int: ...


def lower_case(text: bytes) -> Searchable:
    return cast("Searchable", stringzilla.Str(stringzilla.translate(text, _LOWER_CASE)))


def occurrences(text: bytes, part: bytes) -> int:
    return cast("int", stringzilla.count(text, part))
