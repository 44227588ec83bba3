"""Caps on the time and the memory that reading one page takes.

Some markup costs far more than its size: each `<p>x` after a few unclosed `<b>` tags makes a copy of them all. No
search finds every such kind beforehand, so the work is done in pieces, and measured between them.
"""

import mmap
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TypeVar

from crawlerproj.extract.limits import MAX_MEMORY, MAX_SECONDS, too_many

_Item = TypeVar("_Item")
_Sliced = TypeVar("_Sliced", bytes, list)  # type: ignore[type-arg]
_ITEMS = 100
_INTERVAL = 0.02


class Caps:
    """Counts from its first measurement, which most pages do not live to see."""

    def __init__(self) -> None:
        self._next_measurement = time.monotonic() + _INTERVAL
        self._start_seconds: float | None = None
        self._start_size: int | None = None

    def pieces(self, whole: _Sliced, size: int) -> Iterator[_Sliced]:
        for start in range(0, len(whole), size):
            if time.monotonic() > self._next_measurement:
                self._measure()
            yield whole[start : start + size]

    def each(self, items: list[_Item]) -> Iterable[_Item]:
        return items if len(items) <= _ITEMS else chain.from_iterable(self.pieces(items, _ITEMS))

    def _measure(self) -> None:
        self._next_measurement = time.monotonic() + _INTERVAL
        seconds, size = time.thread_time(), resident_bytes()
        if self._start_seconds is None:
            self._start_seconds = seconds
        if seconds - self._start_seconds > MAX_SECONDS:
            raise too_many(MAX_SECONDS, "seconds of processor time")
        self._start_size = self._start_size or size
        if size and self._start_size and size - self._start_size > MAX_MEMORY:
            raise too_many(MAX_MEMORY, "bytes of memory")


def resident_bytes(pid: int | str = "self") -> int | None:
    try:
        return int(Path(f"/proc/{pid}/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except OSError:  # Only Linux tells, and only with a file descriptor to spare. The cap on time has to do.
        return None
