"""Searching whole documents. StringZilla does with vector instructions what `bytes` does one byte at a time."""

from typing import Protocol, cast

import stringzilla

_LOWER_CASE = bytes(range(256)).lower()


class Searchable(Protocol):
    """Positions count from the beginning, and are -1 where nothing is found."""

    def __contains__(self, part: bytes, /) -> bool: ...
    def find(self, part: bytes, start: int, /) -> int: ...
    def find_first_of(self, choices: bytes, start: int, end: int, /) -> int: ...


def lower_case(text: bytes) -> Searchable:
    return cast("Searchable", stringzilla.Str(stringzilla.translate(text, _LOWER_CASE)))


def occurrences(text: bytes, part: bytes) -> int:
    return cast("int", stringzilla.count(text, part))
