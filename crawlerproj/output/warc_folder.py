"""A folder of WARC files, which any number of workers share.

While a file is written, its index is NAME.cdxj.open, and its worker holds a lock on that. A line goes there once its
records are in the file. So a file whose open index is not locked has lost its worker, and is whole up to the last line.
"""

import fcntl
import logging
import os
import secrets
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from crawlerproj.output.warc_records import Capture, end_of, write_capture, write_info
from crawlerproj.records import WarcPlace

logger = logging.getLogger(__name__)

_WARC, _INDEX, _OPEN_INDEX = ".warc.gz", ".cdxj", ".cdxj.open"


class WarcFolder:
    """One worker's use of it. Every method raises OSError."""

    def __init__(self, path: Path, max_size: int) -> None:
        self.path = path
        self._max_size = max_size
        self._file: WarcFile | None = None
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
        self._mend()

    def add(self, capture: Capture) -> WarcPlace:
        """Return once the system has the records, so that they outlive this process."""
        if self._file is None:
            name = f"crawlerproj-{datetime.now(UTC):%Y%m%d%H%M%S%f}-{secrets.token_hex(4)}"
            self._file = WarcFile(self.path / name)
        try:
            place = self._file.add(capture)
        except BaseException:
            # Nothing may follow half a record.
            self._end_file()
            raise
        if self._file.size >= self._max_size:
            self._end_file()
        return place

    def close(self) -> None:
        self._end_file()
        self._mend()

    def _end_file(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _mend(self) -> None:
        for path in self.path.glob(f"*{_OPEN_INDEX}"):
            stem = path.with_name(path.name.removesuffix(_OPEN_INDEX))
            # A worker locks the index before it makes the WARC file, and removes it before it lets go.
            if Path(f"{stem}{_WARC}").exists():
                with suppress(FileNotFoundError), path.open("r+b") as index:
                    if _is_abandoned(index) and path.exists():
                        _finish(stem)


class WarcFile:
    def __init__(self, stem: Path) -> None:
        self._stem = stem
        self._name = stem.name + _WARC
        self._index = Path(f"{stem}{_OPEN_INDEX}").open("xb")  # noqa: SIM115
        with suppress(OSError):
            fcntl.flock(self._index, fcntl.LOCK_EX)
        self._out = stem.with_name(self._name).open("xb")

    @property
    def size(self) -> int:
        return self._out.tell()

    def add(self, capture: Capture) -> WarcPlace:
        if not self.size:
            write_info(self._out, self._name)
        place, line = write_capture(self._out, self._name, capture)
        self._out.flush()
        self._index.write(line)
        self._index.flush()
        return place

    def close(self) -> None:
        with self._index:
            try:
                self._out.close()
            finally:
                _finish(self._stem)


def _is_abandoned(index: BinaryIO) -> bool:
    try:
        fcntl.flock(index, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        logger.warning("%s is left as it is: without file locks, it is not known whether its worker lives", index.name)
        return False
    return True


def _finish(stem: Path) -> None:
    """Cut off what was never acknowledged, and sort the index. If this is broken off, it can be done again."""
    warc, open_index = Path(f"{stem}{_WARC}"), Path(f"{stem}{_OPEN_INDEX}")
    size = warc.stat().st_size
    with open_index.open("rb") as file:
        lines = [line for line in file if line.endswith(b"}\n")]
    while lines and end_of(lines[-1]) > size:
        lines.pop()
    if lines:
        os.truncate(warc, end_of(lines[-1]))
        with Path(f"{stem}{_INDEX}").open("wb") as index:
            index.writelines(sorted(lines))
    else:
        warc.unlink()
    open_index.unlink()
