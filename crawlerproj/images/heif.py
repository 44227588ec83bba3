"""Where a HEIC or AVIF file keeps its EXIF. libheif and libavif can tell only from the whole file."""

import io
import re
from collections.abc import Iterator

from crawlerproj.images.byte_ranges import PartialFile

is_heif = re.compile(rb"....ftyp(?:he[iv][cxms]|m[is]f[12]|avi[fs])", re.DOTALL).match

_MAX_BOXES = 20_000
_EXIF_ENTRY = re.compile(rb"infe(?:\x02...(..)|\x03...(....))..Exif", re.DOTALL)


def exif_extents(file: PartialFile) -> list[tuple[int, int]]:
    """Return the offset and length of each part of the EXIF item. What is malformed raises ValueError."""
    meta = next((place for kind, place in _boxes(file, 0, file.size) if kind == b"meta"), None)
    if meta is None:
        return []
    boxes = dict(_boxes(file, meta[0] + 4, sum(meta)))
    if not boxes.keys() >= {b"iinf", b"iloc"}:
        raise ValueError("it lists no items")
    entry = _EXIF_ENTRY.search(file.read(*boxes[b"iinf"]))
    if entry is None:
        return []
    own_data = boxes.get(b"idat", (0, 0))[0]
    return _locate(int.from_bytes(entry[1] or entry[2]), io.BytesIO(file.read(*boxes[b"iloc"])), own_data)


def _boxes(file: PartialFile, offset: int, end: int | None) -> Iterator[tuple[bytes, tuple[int, int]]]:
    """Yield each box's type, with the offset and length of its content."""
    for _ in range(_MAX_BOXES):
        if end is not None and offset + 8 > end:
            return
        header = file.read(offset, 8)
        size, skip = int.from_bytes(header[:4]), 8
        if size == 1:
            size, skip = int.from_bytes(file.read(offset + 8, 8)), 16
        if size < skip:
            return
        yield header[4:], (offset + skip, size - skip)
        offset += size


def _locate(item: int, table: io.BytesIO, own_data: int) -> list[tuple[int, int]]:
    def number(size: int) -> int:
        if len(data := table.read(size)) < size:
            raise ValueError("its table of items is cut short")
        return int.from_bytes(data)

    version = number(4) >> 24
    (offset_size, length_size), (base_size, index_size) = divmod(number(1), 16), divmod(number(1), 16)
    id_size, index_size = 4 if version == 2 else 2, index_size if version else 0
    for _ in range(number(id_size)):
        found, method = number(id_size), number(2 if version else 0) & 15
        number(2)
        base, count = number(base_size) + (own_data if method == 1 else 0), number(2)
        if found == item:
            fields = [(number(index_size), number(offset_size), number(length_size)) for _ in range(count)]
            return [(base + offset, length) for _, offset, length in fields]
        table.seek(count * (index_size + offset_size + length_size), io.SEEK_CUR)
    return []
