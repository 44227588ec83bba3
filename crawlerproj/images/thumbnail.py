"""Small upright copies of images, made within a bound on memory."""

import hashlib
import io
import math
import secrets
from contextlib import suppress
from pathlib import Path

from PIL import (
    AvifImagePlugin,
    ExifTags,
    Image,
    ImageFile,
    ImageOps,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from crawlerproj.errors import OutputError, UrlError
from crawlerproj.images.heif import is_heif
from crawlerproj.images.position import check_dimensions

SIDE = 256
#: An image whose decoding would take more memory than this is too large.
MAX_DECODED_BYTES = 256 * 1024 * 1024

# Image.open would also try formats that run other programs, and warn of sizes that are judged here.
_READERS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"\x89P": PngImagePlugin.PngImageFile,
    b"RI": WebPImagePlugin.WebPImageFile,
    b"II": TiffImagePlugin.TiffImageFile,
    b"MM": TiffImagePlugin.TiffImageFile,
}
#: Measured peaks, in bytes for each decoded pixel.
_BYTES_PER_PIXEL = {"JPEG": 4, "PNG": 4, "TIFF": 11, "WEBP": 16, "HEIF": 10, "AVIF": 12}
_STRIP_PIXELS = 1_000_000
#: A JPEG's marker for a pass over its pixels. A progressive one has about ten.
_SCAN, _MAX_SCANS = b"\xff\xda", 1000


def store_thumbnail(body: bytes, url: str, folder: Path) -> str:
    """Write an upright JPEG of at most `SIDE` pixels a side, and return its path under `folder`. This blocks.

    A corrupt image raises UrlError("protocol"), an enormous one UrlError("too_large"), a folder that cannot be
    written OutputError, and HEIC without its extra ImportError.
    """
    try:
        jpeg = _render(body)
    except (UrlError, ImportError):
        raise
    except MemoryError:
        raise UrlError("too_large", "the image does not fit in memory") from None
    except Exception as error:  # Pillow's decoders raise nearly every built-in kind.
        raise UrlError("protocol", f"the image is corrupt: {error}") from None
    digest = hashlib.sha256(url.encode()).hexdigest()
    name = f"{digest[:2]}/{digest[2:32]}.jpg"
    _write_atomically(folder / name, jpeg)
    return name


def _reader_for(body: bytes) -> type[ImageFile.ImageFile]:
    if body[:2] in _READERS:
        return _READERS[body[:2]]
    if not is_heif(body):
        raise UrlError("protocol", "the body is not a JPEG, PNG, WebP, TIFF, HEIC or AVIF image")
    brands = body[: int.from_bytes(body[:4])]
    if b"avif" in brands or b"avis" in brands:
        return AvifImagePlugin.AvifImageFile
    from pillow_heif import HeifImageFile

    return HeifImageFile


def _render(body: bytes) -> bytes:
    file = io.BytesIO(body)
    with _reader_for(body)(file) as image:
        width, height = image.size
        check_dimensions(width, height)
        needed = _working_bytes(image, body, file.tell())
        image.draft(None, (2 * SIDE, 2 * SIDE))
        needed += image.width * image.height * _BYTES_PER_PIXEL[image.format or ""]
        if needed > MAX_DECODED_BYTES or max(width, height) > _STRIP_PIXELS:
            raise UrlError(
                "too_large", f"the image, of {width:,} by {height:,} pixels, needs too much memory to decode"
            )
        image.load()
        small = _shrink(image)
        # Read after loading: a PNG's EXIF may follow its pixels, and Pillow turns a TIFF upright by itself.
        with suppress(Exception):  # Sound pixels are worth a thumbnail, whatever is wrong with the EXIF.
            small.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
            ImageOps.exif_transpose(small, in_place=True)
        profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA") else None
    output = io.BytesIO()
    small.save(output, "JPEG", quality=85, icc_profile=profile if profile and len(profile) < 8192 else None)
    return output.getvalue()


def _working_bytes(image: Image.Image, body: bytes, header_end: int) -> int:
    """Return the memory that the decoder needs beside the pixels that it gives."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        # A tile may be far larger than its image.
        tags = image.tag_v2
        return 8 * int(tags.get(ExifTags.Base.TileWidth, 0)) * int(tags.get(ExifTags.Base.TileLength, 0))
    if image.format in ("HEIF", "AVIF") and image.mode == "RGBA":
        return 3 * image.width * image.height
    if image.format != "JPEG":
        return 0
    if body.count(_SCAN) > _MAX_SCANS:
        raise UrlError("too_large", f"the image has over {_MAX_SCANS:,} scans")
    # Unless one scan holds everything, two bytes are kept for each sample at full size, however small it is decoded.
    bands = len(image.getbands())
    has_one_scan = not image.info.get("progressive") and body.startswith(_SCAN, header_end - 8 - 2 * bands)
    return 0 if has_one_scan else image.width * image.height * bands * 2


def _shrink(image: Image.Image) -> Image.Image:
    """Scale down a strip at a time, since converting the whole image would double its memory."""
    width, height = image.size
    factor = max(1, max(width, height) // (2 * SIDE))
    rows = factor * max(1, _STRIP_PIXELS // (width * factor))
    reduced = Image.new("RGB", (math.ceil(width / factor), math.ceil(height / factor)))
    for top in range(0, height, rows):
        strip = _as_rgb(image.crop((0, top, width, min(height, top + rows))))
        reduced.paste(strip.reduce(factor), (0, top // factor))
    scale = min(1.0, SIDE / max(width, height))
    return reduced.resize((max(1, round(width * scale)), max(1, round(height * scale))), Image.Resampling.LANCZOS)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Converting 16-bit samples would clip them to white.
        return image.convert("I").point(lambda sample: sample / 257).convert("RGB")
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")


def _write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise OutputError(f"cannot write a thumbnail in {path.parent.parent}: {error.strerror}") from error
