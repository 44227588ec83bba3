"""srcset and refresh. test_chromium.py holds both against a browser."""

import random

import pytest

from crawlerproj.extract.html.refresh import refresh_url
from crawlerproj.extract.html.srcset import srcset_urls
from tests.extract.pages import examples, soup


def urls(srcset):
    return [url for url in srcset_urls(srcset) if url]


@pytest.mark.parametrize(
    ("srcset", "expected"),
    [
        ("a.png?t=x,y 2x", ["a.png?t=x,y"]),
        ("a,b", ["a,b"]),
        (" ,a,, b 1.5x,c\n100w 50h , ", ["a", "b", "c"]),
        ("a (x, y), b", ["b"]),
        ("my file.png 2x, a 0w, b 1x 2x, c 5h, d -1x, e 1.x, f .5e1x", ["f"]),
    ],
)
def test_srcset(srcset, expected):
    assert urls(srcset) == expected


def test_srcset_gives_back_what_was_written():
    rng = random.Random(1)
    for _ in range(examples(2000)):
        written = [f"u{soup(rng, 'a,(%)é/', 5)}u" for _ in range(rng.randint(0, 4))]
        endings = [", ", ",,\n", " ,", " 2x,", "\t640w , ", " 1.5x\f,,", " 10h 5w,"]
        assert urls(soup(rng, " ,", 2) + "".join(url + rng.choice(endings) for url in written)) == written


def test_srcset_takes_any_text():
    rng = random.Random(2)
    for _ in range(examples(2000)):
        value = soup(rng, "ab,,  ()1.xwh-e\n", 20)
        for url in urls(value):
            assert url in value
            assert url.split() == [url.strip(",")]


@pytest.mark.parametrize(
    ("value", "href"),
    [
        ("0;url=n", "n"),
        (" 1.5 , URL = 'n' x", "n"),
        ('.5 "n', "n"),
        ("0; n;m", "n;m"),
        ("0; url n", "url n"),
        ("0;urn='n'", "urn='n'"),
        ("30", ""),
        ("url=n", None),
        ("-1;url=n", None),
        ("0url=n", None),
        ("", None),
    ],
)
def test_refresh(value, href):
    assert refresh_url(value) == href


def test_refresh_gives_back_what_was_written():
    rng = random.Random(3)
    for _ in range(examples(2000)):
        href, quote = "/" + soup(rng, ["url=", *"a;, =é1"], 6), rng.choice(["", "'", '"'])
        parts = ["", rng.choice(["0", "12", "1.", ".5.5"]), rng.choice(";, "), *rng.choice([[], ["uRl", "="]])]
        value = "".join(part + soup(rng, " \t\n", 2) for part in parts) + quote + href + quote
        assert refresh_url(value) == href, value
        noise = soup(rng, ["url", *"01.;,='\" u"], 8)
        assert (refresh_url(noise) or "") in noise
