"""The GPS position of a JPEG, PNG, WebP, TIFF, HEIC or AVIF image, from as little of the file as will do.

Pillow cannot do this: it wants a WebP whole, and decodes a PNG's pixels to reach what follows them.
"""

import re
import struct
import zlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

from crawlerproj.errors import UrlError
from crawlerproj.images.byte_ranges import GapError, PartialFile
from crawlerproj.images.heif import exif_extents, is_heif
from crawlerproj.images.tiff import SIGNATURES, Tiff
from crawlerproj.records import Position

KIB = 1024
#: What to fetch first. A JPEG's EXIF is at most 64 KiB, and belongs at the front.
HEAD_BYTES = 128 * KIB
#: The search gives up sooner than fetch more than this in all.
MAX_BYTES = 512 * KIB
#: Above the 108 megapixels of a large sensor.
MAX_PIXELS = 120_000_000

_TAIL_BYTES = 128 * KIB
_MAX_SEGMENTS = 20_000
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_WITHOUT_LENGTH = frozenset({0x00, 0x01, *range(0xD0, 0xD9)})
_PNG_EXIF = re.compile(rb"eXIf|(?:tEXt|zTXt)Raw profile type (?:exif|APP1)\0")
_WEBP_EXIF = re.compile(rb"EXIF(....)(?=Exif\0\0|II\*\0|MM\0\*)", re.DOTALL)
#: GIF, BMP, icons, video, JPEG XL, JPEG 2000, Photoshop, and SVG plain or gzipped.
_OTHER_IMAGE = re.compile(
    rb"GIF8[79]a|BM|\0\0[\1\2]\0|....ftyp|\xff\x0a|\0\0\0\x0c(?:JXL |jP  )|8BPS|\x1f\x8b"
    rb"|(?:\xef\xbb\xbf)?\s*+(?!(?i:<!doctype html|<html))(?=<).*?<(?:\w{1,20}:)?svg|(?:\xff\xfe|\xfe\xff\0)<",
    re.DOTALL,
).match


class Missing(NamedTuple):
    """A range to fetch and add to `keep` before asking again."""

    offset: int
    length: int
    #: The few parts of the pieces that still matter. They wait in the frontier, along with every other image's.
    keep: dict[int, bytes]
    #: How many fetched bytes are not among them.
    dropped: int


class OverBudgetError(Exception):
    """It would take more than MAX_BYTES to tell whether there is a position."""


class _Format(NamedTuple):
    name: str
    matches: Callable[[bytes], object]
    search: Callable[[PartialFile], Position | None]
    #: How much to ask for at a gap, since a request costs the host more than some bytes do.
    read_ahead: int


def find_position(pieces: Mapping[int, bytes], size: int | None, dropped: int = 0) -> Position | Missing | None:
    """Return an image's position, None if it has none, or the next range that is needed to tell.

    `pieces` maps offsets to the bytes fetched so far, and `size` is the file's length if known. A corrupt image
    raises UrlError("protocol") and an enormous one UrlError("too_large"). Corrupt EXIF only means no position.
    A search that would take too much of the file, the bytes `dropped` so far included, raises OverBudgetError.
    """
    file = PartialFile(pieces, size)
    head = file.known_from(0)
    if len(head) < 16 and (size is None or len(head) < size):
        return _next_range(file, GapError(len(head), len(head) + 1), HEAD_BYTES - len(head), dropped)
    form = next((form for form in _FORMATS if form.matches(head)), None)
    if form is None:
        if _OTHER_IMAGE(head[:HEAD_BYTES]):
            return None
        raise UrlError("protocol", "the body is not an image" if head else "the image is empty")
    try:
        return form.search(file)
    except GapError as gap:
        return _next_range(file, gap, form.read_ahead, dropped)
    except EOFError:
        raise UrlError("protocol", f"the {form.name} image is cut short") from None
    except ValueError as error:
        raise UrlError("protocol", f"the {form.name} image is corrupt: {error}") from None


def check_dimensions(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UrlError("too_large", f"the image has {width:,} by {height:,} pixels, over {MAX_PIXELS:,} in all")


def _next_range(file: PartialFile, gap: GapError, read_ahead: int, dropped: int) -> Missing:
    needed, allowed = gap.end - gap.start, MAX_BYTES - file.fetched - dropped
    if needed > allowed:
        raise OverBudgetError
    length = min(max(needed, read_ahead), allowed)
    if file.size is not None:
        length = min(length, file.size - gap.start)
    keep = file.parts_read()
    return Missing(gap.start, length, keep, dropped + file.fetched - sum(map(len, keep.values())))


def _position_in(file: PartialFile, start: int, length: int) -> Position | None:
    """Read the EXIF block at `start`."""

    def read(offset: int, count: int) -> bytes:
        if offset + count > length:
            raise EOFError
        return file.read(start + offset, count)

    try:
        if read(0, 5) == b"Exif\0":
            start, length = start + 6, length - 6
        return Tiff(read).position()
    except (EOFError, ValueError):
        return None


def _search_jpeg(file: PartialFile) -> Position | None:
    offset, position, has_exif, has_frame = 2, None, False, False
    try:
        for _ in range(_MAX_SEGMENTS):
            lead, marker, length = struct.unpack(">BBH", file.read(offset, 4))
            if lead != 0xFF or marker == 0xFF or marker in _JPEG_WITHOUT_LENGTH:
                # Decoders step over stray bytes between segments.
                offset += 1
                continue
            if marker == 0xDA and has_frame:
                if file.fetched == file.size and b"\xff\xd9" not in file.known_from(offset):
                    raise EOFError
                return position
            if marker in (0xD9, 0xDA):
                break
            if marker in _JPEG_FRAMES:
                height, width = struct.unpack(">HH", file.read(offset + 5, 4))
                check_dimensions(width, height)
                has_frame = True
            elif marker == 0xE1 and position is None and file.read(offset + 4, 5) == b"Exif\0":
                position, has_exif = _position_in(file, offset + 4, length - 2), True
            offset += 2 + length
    except GapError:
        if has_exif:
            return position
        raise
    raise ValueError("it has no picture data")


def _search_png(file: PartialFile) -> Position | None:
    kind, width, height = struct.unpack(">4sII", file.read(12, 12))
    if kind != b"IHDR" or not width or not height:
        raise ValueError("it states no width and height")
    check_dimensions(width, height)
    if file.fetched == file.size and b"IEND" not in file.known_from(0):
        raise EOFError
    offset, in_pixels = 8, False
    try:
        for _ in range(_MAX_SEGMENTS):
            length, kind = struct.unpack(">I4s", file.read(offset, 8))
            if kind == b"IEND":
                return None
            if not kind.isalpha():
                raise ValueError(f"no chunk starts at byte {offset:,}")
            if kind in (b"eXIf", b"tEXt", b"zTXt") and _PNG_EXIF.match(file.read(offset + 4, min(length, 22) + 4)):
                return _position_in_png_chunk(file, offset)
            in_pixels |= kind == b"IDAT"
            offset += 12 + length
    except GapError:
        if not in_pixels or file.size is None:
            raise
    # The pixels come in hundreds of chunks, too many to step through, so look for EXIF from the other end.
    start, tail = _tail(file, offset)
    found = _PNG_EXIF.search(tail, 4)
    while found and tail[found.start() - 4] != 0:
        found = _PNG_EXIF.search(tail, found.end())
    return _position_in_png_chunk(file, start + found.start() - 4) if found else None


def _position_in_png_chunk(file: PartialFile, offset: int) -> Position | None:
    length, kind = struct.unpack(">I4s", file.read(offset, 8))
    if kind == b"eXIf":
        return _position_in(file, offset + 8, length)
    # Before PNG had a chunk for EXIF, ImageMagick and ExifTool wrote it as text: a name, a length, then hex.
    text = file.read(offset + 8, length).partition(b"\0")[2]
    try:
        if kind == b"zTXt":
            text = zlib.decompressobj().decompress(text[1:], MAX_BYTES)
        block = bytes.fromhex(b"".join(text.split()[2:]).decode("ascii"))
    except (ValueError, zlib.error):
        return None
    return _position_in(PartialFile({0: block}, len(block)), 0, len(block))


def _search_webp(file: PartialFile) -> Position | None:
    end = 8 + int.from_bytes(file.read(4, 4), "little")
    if file.size is not None and file.size < end - 1:
        raise EOFError
    if not _webp_has_exif(file.read(12, 18) if end >= 30 else file.read(12, 13)):
        return None
    offset = 12
    for _ in range(_MAX_SEGMENTS):
        if offset + 8 > end:
            break
        kind, length = struct.unpack("<4sI", file.read(offset, 8))
        if kind == b"EXIF":
            return _position_in(file, offset + 8, length)
        if kind == b"ANMF" and file.size is not None:
            start, tail = _tail(file, offset)
            found = _WEBP_EXIF.search(tail)
            return _position_in(file, start + found.end(), int.from_bytes(found[1], "little")) if found else None
        offset += 8 + length + length % 2
    return None


def _webp_has_exif(chunk: bytes) -> bool:
    kind, data = chunk[:4], chunk[8:]
    if kind == b"VP8X":
        check_dimensions(int.from_bytes(data[4:7], "little") + 1, int.from_bytes(data[7:10], "little") + 1)
        return bool(data[0] & 0x08)
    if kind == b"VP8L" and data[0] == 0x2F:
        bits = int.from_bytes(data[1:5], "little")
        check_dimensions((bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1)
    elif kind == b"VP8 " and data[3:6] == b"\x9d\x01\x2a":
        check_dimensions(int.from_bytes(data[6:8], "little") & 0x3FFF, int.from_bytes(data[8:10], "little") & 0x3FFF)
    else:
        raise ValueError("it has no picture data")
    return False


def _search_tiff(file: PartialFile) -> Position | None:
    tiff = Tiff(file.read)
    check_dimensions(*tiff.dimensions())
    try:
        return tiff.position()
    except (EOFError, ValueError):
        return None


def _search_heif(file: PartialFile) -> Position | None:
    extents = exif_extents(file)
    if sum(length for _, length in extents) > MAX_BYTES:
        raise OverBudgetError
    block = b"".join(file.read(*extent) for extent in extents)
    # The item begins with the distance to its TIFF header.
    start = 4 + int.from_bytes(block[:4])
    return _position_in(PartialFile({0: block}, len(block)), start, len(block) - start)


def _tail(file: PartialFile, not_before: int) -> tuple[int, bytes]:
    assert file.size is not None
    start = min(file.size, max(not_before, file.size - _TAIL_BYTES))
    return start, file.read(start, file.size - start)


_FORMATS = (
    _Format("JPEG", re.compile(rb"\xff\xd8\xff").match, _search_jpeg, 320 * KIB),
    _Format("PNG", re.compile(rb"\x89PNG\r\n\x1a\n").match, _search_png, 128 * KIB),
    _Format("WebP", re.compile(rb"RIFF....WEBP", re.DOTALL).match, _search_webp, 96 * KIB),
    _Format("TIFF", lambda head: head.startswith(SIGNATURES), _search_tiff, 96 * KIB),
    _Format("HEIF", is_heif, _search_heif, 96 * KIB),
)
