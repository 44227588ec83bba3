"""Images for tests. Pillow writes them, and their parts are then moved to where other programs put them."""

import io
import random
import struct
import zlib
from functools import cache

from PIL import ExifTags, Image
from pillow_heif import register_heif_opener

from crawlerproj.images.byte_ranges import PartialFile
from crawlerproj.images.heif import exif_extents

register_heif_opener()

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF"]
HEIF_FORMATS = ["HEIF", "AVIF"]
SYDNEY_TAGS = {1: "S", 2: (33.0, 51.0, 36.0), 3: "E", 4: (151.0, 12.0, 54.0)}
SYDNEY = {"lat": -33.86, "lon": 151.215}


def exif(gps=None, orientation=1, endian="<"):
    data = Image.Exif()
    data.endian = endian
    data[ExifTags.Base.Orientation] = orientation
    if gps:
        data[ExifTags.Base.GPSInfo] = gps
    return data.tobytes()


def encoded(image, form, **options):
    buffer = io.BytesIO()
    image.save(buffer, form, **options)
    return buffer.getvalue()


def small(form, gps=None, **options):
    return encoded(Image.new("RGB", (40, 30), "teal"), form, exif=exif(gps, **options))


def noise(width, height, seed=1):
    return Image.frombytes("RGB", (width, height), random.Random(seed).randbytes(width * height * 3))


def photograph(form, has_position):
    """About 4 MB, with its EXIF as far from the front as the format allows."""
    block = exif(SYDNEY_TAGS if has_position else None)
    if form == "JPEG":
        return with_segments(_large("JPEG"), [(0xE1, block)])
    if form == "PNG":
        return with_last_chunk(_large("PNG"), b"eXIf", block[6:])
    if form == "WEBP":
        chunks = b"VP8X" + struct.pack("<II", 10, 0x08) + (1199).to_bytes(3, "little") * 2 + _large("WEBP")[12:]
        chunks += b"EXIF" + struct.pack("<I", len(block) - 6) + block[6:]
        return b"RIFF" + struct.pack("<I", len(chunks) + 4) + b"WEBP" + chunks
    return tiff_with_directory_last(noise(1200, 1200), has_position)


@cache
def _large(form):
    options = {"JPEG": {"quality": 100, "subsampling": 0}, "PNG": {"compress_level": 0}}
    side = 1000 if form == "JPEG" else 1200
    return encoded(noise(side, side), form, **options.get(form, {"lossless": True, "method": 0, "quality": 0}))


def tiff_with_directory_last(image, has_position):
    data = encoded(image, "TIFF", exif=exif(SYDNEY_TAGS if has_position else None))
    count = struct.unpack_from("<H", data, 8)[0]
    return data[:4] + struct.pack("<I", len(data)) + data[8:] + data[8 : 8 + 2 + 12 * count + 4]


def heif_with_exif_last(form, has_position, gap=1_000_000):
    """The EXIF item is moved behind a large box, as if that were the pixels."""
    data = small(form, SYDNEY_TAGS if has_position else {2: (1.0, 2.0, 3.0)})
    ((offset, length),) = exif_extents(PartialFile({0: data}, len(data)))
    table = data.index(b"iloc")
    at = data.index(struct.pack(">I", offset), table)
    moved = data[:at] + struct.pack(">I", len(data) + 8 + gap) + data[at + 4 : offset] + bytes(length)
    box = struct.pack(">I4s", 8 + gap + length, b"mdat") + bytes(gap) + data[offset : offset + length]
    return moved + data[offset + length :] + box


def with_segments(jpeg, segments):
    added = b"".join(struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data for marker, data in segments)
    return jpeg[:2] + added + jpeg[2:]


def behind_large_segments(count):
    plain = encoded(Image.new("RGB", (8, 8)), "JPEG")
    return with_segments(plain, [(0xE2, bytes(65_533))] * count + [(0xE1, exif(SYDNEY_TAGS))])


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def with_last_chunk(png, kind, data):
    return png[:-12] + png_chunk(kind, data) + png[-12:]


def claiming(form, side):
    """A small file whose header says that it has `side` pixels a side."""
    data = small(form, SYDNEY_TAGS)
    if form == "JPEG":
        at = data.index(b"\xff\xc0") + 5
        return data[:at] + struct.pack(">HH", side, side) + data[at + 4 :]
    if form == "PNG":
        return data[:8] + png_chunk(b"IHDR", struct.pack(">II", side, side) + data[24:29]) + data[33:]
    if form == "WEBP":
        return data[:24] + (side - 1).to_bytes(3, "little") * 2 + data[30:]
    return data[:18] + struct.pack("<I", side) + data[22:30] + struct.pack("<I", side) + data[34:]


def damaged(data, chance):
    """Change, drop or cut off some bytes, mostly in the headers."""
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(min(len(data), chance.choice([40, 300, 10_000])) or 1)
        data[at : at + chance.choice([1, 1, 1, 1, 4, 10_000])] = chance.choice([b"\0", b"\xff", chance.randbytes(1)])
    return bytes(data)
