"""A feed's file, which can say when a record is written, and leaves only whole lines behind."""

import fcntl
import io
import os
import select
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import orjson

from crawlerproj.threads import in_daemon_thread

_BLOCK = 1 << 16


class FeedFile(io.BufferedIOBase):
    """A file that gathers writes and makes them as one, so that workers who share it never mix their lines."""

    def __init__(self, descriptor: int, *, holds_lines: bool = False) -> None:
        self._descriptor = descriptor
        self._is_regular = stat.S_ISREG(os.fstat(descriptor).st_mode)
        self._holds_lines = holds_lines and self._is_regular
        self._pending: list[bytes] = []
        self._is_broken = False
        with self._locked():
            self._mend_last_line()
        self.was_empty = not (self._is_regular and os.fstat(descriptor).st_size)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pending.append(bytes(data))
        return len(data)

    async def drain(self) -> None:
        """Return once the system has all that was written, so that it outlives this process."""
        if not self._pending:
            return
        data = self._take_pending()
        # A write that fails or is given up on may leave half a line, which nothing must follow.
        self._is_broken = True
        if self._is_regular:
            self._write_out(data)
        else:
            # A pipe blocks for as long as its reader likes.
            await in_daemon_thread(lambda: self._write_out(data))
        self._is_broken = False

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        if self._is_broken and not self._is_regular:
            return
        try:
            if not self._is_broken:
                self._write_out(self._take_pending())
        finally:
            os.close(self._descriptor)

    def _take_pending(self) -> bytes:
        data, self._pending = b"".join(self._pending), []
        return data

    def _write_out(self, data: bytes) -> None:
        rest = memoryview(data)
        with self._locked():
            # A worker that shares the file may have died in the middle of a line.
            self._mend_last_line()
            while rest:
                try:
                    rest = rest[os.write(self._descriptor, rest) :]
                except BlockingIOError:
                    select.select([], [self._descriptor], [])
                except OSError:
                    with suppress(OSError):
                        self._mend_last_line()
                    raise

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # Without locks, as on some network file systems, one worker to a file is still safe.
        if self._holds_lines:
            with suppress(OSError):
                fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:
            if self._holds_lines:
                with suppress(OSError):
                    fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def _mend_last_line(self) -> None:
        """Cut off half a record, which was never acknowledged. End any other line that lacks its end."""
        if not self._holds_lines:
            return
        size = os.fstat(self._descriptor).st_size
        if size == 0 or os.pread(self._descriptor, 1, size - 1) == b"\n":
            return
        start = size
        while start and b"\n" not in (block := os.pread(self._descriptor, min(_BLOCK, start), max(0, start - _BLOCK))):
            start -= len(block)
        if start:
            start -= len(block.rpartition(b"\n")[2])
        if _is_half_a_record(os.pread(self._descriptor, size - start, start)):
            os.ftruncate(self._descriptor, start)
        else:
            os.write(self._descriptor, b"\n")


def _is_half_a_record(line: bytes) -> bool:
    try:
        orjson.loads(line)
    except orjson.JSONDecodeError:
        return line.startswith(b"{")
    return False
