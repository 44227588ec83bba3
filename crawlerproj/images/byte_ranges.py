"""A file of which only some ranges have been fetched."""

from collections.abc import Mapping
from itertools import groupby

#: What was read is remembered in blocks of this size.
_BLOCK = 128
#: Always worth keeping: it tells the format, and a TIFF directory at the end may point back into it.
_FRONT = 1024


class GapError(Exception):
    """Bytes are needed that have not been fetched."""

    def __init__(self, start: int, end: int) -> None:
        self.start = start
        self.end = end


class PartialFile:
    """Reads by offset. Past the file's end that raises EOFError, and in a range not yet fetched, GapError."""

    def __init__(self, pieces: Mapping[int, bytes], size: int | None) -> None:
        self.size = size
        self._runs: list[tuple[int, bytes]] = []
        for offset, data in sorted(pieces.items()):
            if self._runs and offset <= self._runs[-1][0] + len(self._runs[-1][1]):
                start, run = self._runs.pop()
                self._runs.append((start, run + data[start + len(run) - offset :]))
            else:
                self._runs.append((offset, data))
        self.fetched = sum(len(run) for _, run in self._runs)
        self._blocks_read = set(range(_FRONT // _BLOCK))

    def read(self, offset: int, length: int) -> bytes:
        end = offset + length
        if self.size is not None and end > self.size:
            raise EOFError
        start, run = self._run_at(offset)
        self._blocks_read.update(range(offset // _BLOCK, min(end, start + len(run)) // _BLOCK + 1))
        if end > start + len(run):
            raise GapError(start + len(run), end)
        return run[offset - start : end - start]

    def known_from(self, offset: int) -> bytes:
        """Return the bytes from `offset` to the next gap."""
        start, run = self._run_at(offset)
        return run[offset - start :]

    def parts_read(self) -> dict[int, bytes]:
        """Return, by offset, enough of the file to repeat every `read` so far."""
        parts = {}
        for start, run in self._runs:
            blocks = range(start // _BLOCK, (start + len(run) - 1) // _BLOCK + 1)
            for was_read, group in groupby(blocks, self._blocks_read.__contains__):
                if was_read:
                    numbers = list(group)
                    first = max(start, numbers[0] * _BLOCK)
                    parts[first] = run[first - start : (numbers[-1] + 1) * _BLOCK - start]
        return parts

    def _run_at(self, offset: int) -> tuple[int, bytes]:
        return next(((start, run) for start, run in self._runs if start <= offset < start + len(run)), (offset, b""))
