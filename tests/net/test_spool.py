import errno
import io
import random
import tempfile
import weakref

import pytest

from crawlerproj.net.spool import HEAVY_BODIES, HEAVY_BYTES, IN_MEMORY_BYTES, Spool

BODY = random.Random(1).randbytes(HEAVY_BYTES + 2 * IN_MEMORY_BYTES + 5)


class Disk(io.BytesIO):
    """A file that takes `room` bytes in all."""

    def __init__(self, room):
        super().__init__()
        self.room = room

    def write(self, data):
        if self.tell() == self.room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().write(data[: self.room - self.tell()])


def filled(size=None):
    spool = Spool()
    for start in range(0, size or len(BODY), 100_000):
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


@pytest.mark.parametrize("way_out", [Spool.take, Spool.discard, lambda spool: spool.append(BODY), None])
def test_a_few_heavy_bodies_stay_in_memory_and_each_makes_room_as_it_leaves(monkeypatch, way_out):
    disks = []
    monkeypatch.setattr("crawlerproj.net.spool._heavy", weakref.WeakSet())
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda buffering: disks.append(Disk(10**9)) or disks[-1])
    spools = [filled(2_000_000) for _ in range(HEAVY_BODIES)]
    assert not disks
    assert filled(2_000_000).take() == BODY[:2_000_000]
    assert len(disks) == 1

    if way_out:
        way_out(spools[0])
    else:
        del spools[0]
    disks.clear()
    assert filled(2_000_000).take() == BODY[:2_000_000]
    assert not disks
