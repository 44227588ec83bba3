import random
from collections import Counter

import pytest
from PIL import Image, ImageOps

from crawlerproj.errors import OutputError, UrlError
from crawlerproj.images.thumbnail import store_thumbnail
from tests.images import pictures
from tests.images.pictures import FORMATS, HEIF_FORMATS, SYDNEY_TAGS, encoded, exif, small
from tests.seeds.fuzzing import EXAMPLES

URL = "https://site.test/../../photo?size=large"


@pytest.fixture
def thumbnail(tmp_path):
    def thumbnail(body):
        with Image.open(tmp_path / store_thumbnail(body, URL, tmp_path)) as image:
            assert (image.format, dict(image.getexif())) == ("JPEG", {})
            return image.copy()

    return thumbnail


def corners(image):
    """The colour of each quarter, with every channel rounded to off or on."""
    return [
        tuple(round(channel / 255) for channel in image.resize((2, 2)).getpixel((x, y))) for x in (0, 1) for y in (0, 1)
    ]


@pytest.mark.parametrize("form", FORMATS + HEIF_FORMATS)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_thumbnail_is_upright_and_keeps_its_proportions(thumbnail, form, orientation):
    stored = Image.frombytes("RGB", (2, 2), bytes([255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255]))
    stored = stored.resize((400, 200), Image.Resampling.NEAREST)
    result = thumbnail(encoded(stored.copy(), form, exif=exif(SYDNEY_TAGS, orientation)))
    stored.info["exif"] = exif(orientation=orientation)
    assert corners(result) == corners(ImageOps.exif_transpose(stored))
    assert result.size == ((256, 128) if orientation < 5 else (128, 256))


@pytest.mark.parametrize(("size", "shrunk"), [((40, 30), (40, 30)), ((3001, 1), (256, 1)), ((1537, 2049), (192, 256))])
def test_sizes(thumbnail, size, shrunk):
    result = thumbnail(encoded(Image.new("L", size, 200), "PNG"))
    assert (result.size, result.getextrema()) == (shrunk, ((200, 200),) * 3)


@pytest.mark.parametrize(
    ("form", "mode", "colour", "grey"),
    [
        ("PNG", "RGBA", (0, 0, 0, 0), 255),
        ("PNG", "LA", (0, 128), 127),
        ("PNG", "P", (90, 90, 90), 90),
        ("PNG", "I;16", 0x8080, 128),
        ("TIFF", "I;16B", 0x8080, 128),
        ("TIFF", "1", 1, 255),
        ("JPEG", "CMYK", (0, 0, 0, 100), 155),
    ],
)
def test_every_kind_of_pixel_keeps_its_shade(thumbnail, form, mode, colour, grey):
    result = thumbnail(encoded(Image.new(mode, (16, 16), colour), form))
    assert result.getpixel((8, 8)) == pytest.approx((grey,) * 3, abs=2)


def test_each_url_has_one_file_inside_the_folder(tmp_path):
    names = [store_thumbnail(small("JPEG"), url, tmp_path / "new") for url in (URL, URL, URL + "r")]
    assert names[0] == names[1] != names[2]
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {tmp_path / "new" / name for name in names}


@pytest.mark.parametrize(("form", "side"), [("JPEG", 30_000), ("PNG", 10_000), ("TIFF", 10_000)])
def test_an_image_that_would_take_too_much_memory_is_not_decoded(thumbnail, form, side):
    with pytest.raises(UrlError) as raised:
        thumbnail(pictures.claiming(form, side))
    assert raised.value.kind == "too_large"


def test_a_large_jpeg_is_decoded_only_if_that_can_be_done_small(thumbnail):
    body = pictures.claiming("JPEG", 10_000)
    assert thumbnail(body).size == (256, 256)
    scan = body.index(b"\xff\xda")
    progressive = body.replace(b"\xff\xc0", b"\xff\xc2")
    a_scan_for_each_colour = body[:scan] + bytes.fromhex("ffda 0008 01 0100 003f00") + body[scan + 14 :]
    endless_scans = small("JPEG")[:-2] + body[scan:-2] * 2000 + body[-2:]
    for costly in (progressive, a_scan_for_each_colour, endless_scans):
        with pytest.raises(UrlError) as raised:
            thumbnail(costly)
        assert raised.value.kind == "too_large"


def test_a_small_tiff_with_enormous_tiles_is_not_decoded(thumbnail):
    # Pillow writes no tile tags, so two private ones are renumbered.
    body = encoded(Image.new("L", (16, 16)), "TIFF", tiffinfo={0xFDE8: 32_768, 0xFDE9: 32_768})
    with pytest.raises(UrlError, match="too much memory"):
        thumbnail(body.replace(b"\xe8\xfd", b"\x42\x01").replace(b"\xe9\xfd", b"\x43\x01"))


@pytest.mark.parametrize("form", FORMATS + HEIF_FORMATS)
def test_an_image_that_is_cut_short_is_an_error_and_leaves_no_file(thumbnail, tmp_path, form):
    data = encoded(pictures.noise(100, 100), form)
    with pytest.raises(UrlError, match="corrupt") as raised:
        thumbnail(data[: len(data) // 2])
    assert (raised.value.kind, list(tmp_path.iterdir())) == ("protocol", [])


def test_a_folder_that_cannot_be_written_ends_the_run(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="Not a directory"):
        store_thumbnail(small("JPEG"), URL, tmp_path / "file")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", FORMATS + HEIF_FORMATS)
def test_no_damage_gives_anything_but_a_thumbnail_or_an_error(thumbnail, form):
    chance, data, outcomes = random.Random(form), small(form, SYDNEY_TAGS), Counter()
    for _ in range(EXAMPLES):
        try:
            outcomes[max(thumbnail(pictures.damaged(data, chance)).size) <= 256] += 1
        except UrlError as error:
            outcomes[error.kind] += 1
    assert {True, "protocol"} <= set(outcomes) <= {True, "protocol", "too_large"}
