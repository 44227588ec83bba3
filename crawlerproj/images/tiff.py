"""TIFF directories, which are both a TIFF image's header and the form of EXIF in every other image."""

import math
import struct
from collections.abc import Callable

from crawlerproj.records import Position

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_WIDTH, _HEIGHT, _GPS_DIRECTORY = 0x0100, 0x0101, 0x8825
_LATITUDE, _LONGITUDE, _STATUS = 2, 4, 9
#: The struct format of each field type that these tags come in.
_FORMATS = {
    1: "B",
    2: "B",
    3: "H",
    4: "I",
    5: "II",
    7: "B",
    9: "i",
    10: "ii",
    11: "f",
    12: "d",
    13: "I",
    16: "Q",
    18: "Q",
}
_MAX_ENTRIES = 4096

#: For each tag: its type, its count, and the bytes that hold its value or the value's offset.
Directory = dict[int, tuple[int, int, bytes]]


class Tiff:
    """Reads what it needs through `read(offset, length)`. What is malformed raises ValueError."""

    def __init__(self, read: Callable[[int, int], bytes]) -> None:
        self._read = read
        signature = read(0, 4)
        if signature not in SIGNATURES:
            raise ValueError("it has no TIFF header")
        self._order = "<" if signature[:2] == b"II" else ">"
        is_big = b"+" in signature
        self._count, self._offset = ("Q", "Q") if is_big else ("H", "I")
        self._main = self._directory(self._number(self._offset, 8 if is_big else 4))

    def dimensions(self) -> tuple[int, int]:
        width, height = self._values(self._main, _WIDTH), self._values(self._main, _HEIGHT)
        if not (width and height):
            raise ValueError("it states no width and height")
        return int(width[0]), int(height[0])

    def position(self) -> Position | None:
        pointer = self._values(self._main, _GPS_DIRECTORY)
        if not pointer or pointer[0] <= 0:
            return None
        gps = self._directory(int(pointer[0]))
        latitude, longitude = self._angle(gps, _LATITUDE, "NS", 90), self._angle(gps, _LONGITUDE, "EW", 180)
        if latitude is None or longitude is None:
            return None
        # A receiver without a fix writes zeros, and calls them void.
        if latitude == longitude == 0 and self._letter(gps, _STATUS) == "V":
            return None
        return {"lat": latitude, "lon": longitude}

    def _angle(self, gps: Directory, tag: int, hemispheres: str, limit: int) -> float | None:
        hemisphere, parts = self._letter(gps, tag - 1), self._values(gps, tag)
        if not parts or not hemisphere or hemisphere not in hemispheres:
            return None
        degrees = sum(abs(part) / 60**place for place, part in enumerate(parts))
        if degrees > limit:
            return None
        return round(degrees if hemisphere == hemispheres[0] else -degrees, 7) or 0.0

    def _letter(self, directory: Directory, tag: int) -> str:
        values = self._values(directory, tag)
        return chr(int(values[0]) & 0x7F).upper() if values else ""

    def _values(self, directory: Directory, tag: int) -> list[float]:
        """Return up to three of a tag's numbers, or none if the first is no number."""
        kind, count, field = directory.get(tag, (0, 0, b""))
        if kind not in _FORMATS or not count:
            return []
        item = struct.Struct(self._order + _FORMATS[kind])
        length = item.size * min(count, 3)
        if item.size * count > len(field):
            field = self._read(struct.unpack(self._order + self._offset, field)[0], length)
        values: list[float] = []
        for value, *denominator in item.iter_unpack(field[:length]):
            if denominator == [0]:
                # 0/0 stands for minutes or seconds that are left out.
                value = 0 if values and not value else math.nan
            elif denominator:
                value /= denominator[0]
            values.append(value)
        return values if all(map(math.isfinite, values)) else []

    def _directory(self, offset: int) -> Directory:
        count = self._number(self._count, offset)
        if count > _MAX_ENTRIES:
            raise ValueError(f"its directory claims {count:,} entries")
        entry = struct.Struct(f"{self._order}HH{self._offset}{struct.calcsize('=' + self._offset)}s")
        table = self._read(offset + struct.calcsize("=" + self._count), count * entry.size)
        return {tag: (kind, number, field) for tag, kind, number, field in entry.iter_unpack(table)}

    def _number(self, form: str, offset: int) -> int:
        number = struct.Struct(self._order + form)
        return int(number.unpack(self._read(offset, number.size))[0])
