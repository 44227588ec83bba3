import errno
import io
import random
import tempfile

import pytest

from crawlerproj.net.spool import IN_MEMORY_BYTES, Spool

BODY = random.Random(1).randbytes(3 * IN_MEMORY_BYTES + 5)


class Disk(io.BytesIO):
    """A file that takes `room` bytes in all."""

    def __init__(self, room):
        super().__init__()
        self.room = room

    def write(self, data):
        if self.tell() == self.room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().write(data[: self.room - self.tell()])


def filled():
    spool = Spool()
    for start in range(0, len(BODY), 100_000):
        spool.append(BODY[start : start + 100_000])
    return spool


def test_a_large_body_comes_back_whole():
    assert filled().take() == BODY


@pytest.mark.parametrize("room", [0, IN_MEMORY_BYTES + 7, len(BODY) - 1, len(BODY)])
def test_the_disk_takes_what_it_can_and_nothing_is_lost(monkeypatch, room):
    disk = Disk(room)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda buffering: disk)
    spool = filled()
    assert disk.tell() >= min(room, len(BODY) - IN_MEMORY_BYTES)
    assert spool.take() == BODY
    assert disk.closed


def test_with_no_folder_for_temporary_files_the_body_stays_in_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert filled().take() == BODY
