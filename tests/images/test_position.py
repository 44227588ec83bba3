import random
import zlib
from collections import Counter

import pytest
from PIL import Image
from PIL.TiffImagePlugin import IFDRational

from crawlerproj.errors import UrlError
from crawlerproj.images.position import HEAD_BYTES, MAX_BYTES, Missing, OverBudgetError, find_position
from tests.images import pictures
from tests.images.pictures import FORMATS, HEIF_FORMATS, SYDNEY, SYDNEY_TAGS, encoded, exif, photograph, small
from tests.seeds.fuzzing import EXAMPLES


def search(data, head=HEAD_BYTES):
    """Fetch ranges as a crawl does. Return the answer, the number of requests, and the bytes fetched."""
    pieces, dropped, lengths = {0: data[:head]}, 0, {0: min(head, len(data))}
    while isinstance(answer := find_position(pieces, len(data), dropped), Missing):
        offset, length, keep, dropped = answer
        assert offset not in lengths
        assert 0 < length <= len(data) - offset
        assert all(data.startswith(part, start) for start, part in keep.items())
        pieces, lengths[offset] = keep | {offset: data[offset : offset + length]}, length
    return answer, len(lengths), sum(lengths.values())


@pytest.mark.parametrize("form", FORMATS + HEIF_FORMATS)
@pytest.mark.parametrize("endian", "<>")
def test_the_position_is_found_wherever_the_first_piece_ends(form, endian):
    data = small(form, SYDNEY_TAGS, endian=endian)
    assert [search(data, head)[0] for head in range(1, 400)] == [SYDNEY] * 399
    assert find_position({0: data}, None) == SYDNEY
    assert search(small(form, endian=endian))[0] is None


@pytest.mark.parametrize(("form", "requests"), [("JPEG", 1), ("PNG", 2), ("WEBP", 2), ("TIFF", 2)])
@pytest.mark.parametrize("position", [SYDNEY, None], ids=["with", "without"])
def test_little_of_a_photograph_is_fetched(form, requests, position):
    data = photograph(form, position is not None)
    answer, made, fetched = search(data)
    assert len(data) > 4_000_000
    assert (answer, made) == (position, requests)
    assert fetched <= 2 * HEAD_BYTES


@pytest.mark.parametrize("form", ["PNG", "WEBP", "TIFF"])
def test_little_of_a_head_is_kept_for_the_next_request(form):
    data = photograph(form, has_position=False)
    missing = find_position({0: data[:HEAD_BYTES]}, len(data))
    assert sum(map(len, missing.keep.values())) == HEAD_BYTES - missing.dropped < 2000


def test_a_png_is_searched_or_found_cut_short_wherever_its_head_ends():
    plain = encoded(pictures.noise(40, 40), "PNG")
    data = pictures.with_last_chunk(pictures.with_last_chunk(plain, b"tEXt", b"a\0b"), b"eXIf", exif(SYDNEY_TAGS)[6:])
    for head in range(len(plain) - 300, len(data), 3):
        assert search(data, head)[0] == SYDNEY
    with pytest.raises(UrlError, match="cut short"):
        search(plain[:-500], 2000)


def test_exif_behind_large_segments_is_sought_within_the_budget():
    answer, requests, fetched = search(pictures.behind_large_segments(7))
    assert (answer, requests, fetched <= MAX_BYTES < 600_000) == (SYDNEY, 3, True)
    with pytest.raises(OverBudgetError):
        search(pictures.behind_large_segments(60))


def test_an_animation_is_not_stepped_through():
    first, *rest = (pictures.noise(150, 150, seed) for seed in range(20))
    data = encoded(first, "WEBP", save_all=True, append_images=rest, lossless=True, method=0, exif=exif(SYDNEY_TAGS))
    assert search(data)[:2] == (SYDNEY, 2)


@pytest.mark.parametrize("kind", [b"tEXt", b"zTXt"])
def test_a_png_may_hold_its_exif_as_text(kind):
    block = exif(SYDNEY_TAGS)
    text = f"\nexif\n{len(block):8}\n{block.hex(chr(10), -36)}\n".encode()
    text = text if kind == b"tEXt" else b"\0" + zlib.compress(text)
    data = pictures.with_last_chunk(encoded(pictures.noise(300, 300), "PNG"), kind, b"Raw profile type exif\0" + text)
    assert search(data)[0] == SYDNEY


def test_bigtiff():
    assert search(encoded(Image.new("L", (8, 8)), "TIFF", big_tiff=True, exif=exif(SYDNEY_TAGS)))[0] == SYDNEY


UNSET = IFDRational(0, 0)


@pytest.mark.parametrize(
    ("tags", "position"),
    [
        ({1: "N", 3: "W"}, {"lat": 33.86, "lon": -151.215}),
        ({2: (0.0, 0.0, 0.0)}, {"lat": 0.0, "lon": 151.215}),
        ({2: (33.5, UNSET, UNSET)}, {"lat": -33.5, "lon": 151.215}),
        ({2: (UNSET, UNSET, UNSET)}, None),
        ({2: (0.0, 0.0, 0.0), 4: (0.0, 0.0, 0.0), 9: "V"}, None),
        ({2: (91.0, 0.0, 0.0)}, None),
        ({1: ""}, None),
    ],
)
def test_what_counts_as_a_position(tags, position):
    assert search(small("JPEG", SYDNEY_TAGS | tags))[0] == position


def test_corrupt_exif_in_a_sound_image_is_no_position():
    plain = encoded(Image.new("RGB", (8, 8)), "JPEG")
    assert search(pictures.with_segments(plain, [(0xE1, exif(SYDNEY_TAGS)[:60])]))[0] is None


def test_other_formats_have_no_position():
    others = [encoded(Image.new("RGB", (16, 16)), form) for form in ("GIF", "BMP", "ICO")]
    others += [b'<?xml version="1.0"?>\n<!-- drawn -->\n<svg/>', b"<svg/>", b"\0\0\0\x1cftypavif\0\0\0\0"]
    assert [search(data)[0] for data in others] == [None] * 6


@pytest.mark.parametrize(
    "data",
    [b"", b"not an image at all", b"<!DOCTYPE html><svg/>", b"\xff\xd8\xff\xe0" + bytes(200_000)]
    + [small(form)[:-20] for form in ("JPEG", "PNG", "WEBP")]
    + [small("TIFF")[:50]],
    ids=range(8),
)
def test_a_corrupt_image_is_an_error(data):
    with pytest.raises(UrlError) as raised:
        search(data)
    assert raised.value.kind == "protocol"


@pytest.mark.parametrize("form", FORMATS)
def test_an_enormous_image_is_an_error(form):
    with pytest.raises(UrlError, match="30,000 by 30,000") as raised:
        search(pictures.claiming(form, 30_000))
    assert raised.value.kind == "too_large"


@pytest.mark.parametrize("form", FORMATS + HEIF_FORMATS)
def test_no_damage_gives_anything_but_an_answer_or_an_error(form):
    chance, data, outcomes = random.Random(form), small(form, SYDNEY_TAGS), Counter()
    for _ in range(EXAMPLES * 10):
        try:
            answer = search(pictures.damaged(data, chance), chance.choice([20, 100, HEAD_BYTES]))[0]
        except UrlError as error:
            outcomes[error.kind] += 1
        except OverBudgetError:
            assert form in HEIF_FORMATS
        else:
            assert answer is None or (abs(answer["lat"]) <= 90 and abs(answer["lon"]) <= 180)
            outcomes[answer is None] += 1
    assert set(outcomes) >= {"protocol", True, False}
