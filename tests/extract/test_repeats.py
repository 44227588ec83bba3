"""A page reads the same whatever was read before it."""

import random
from dataclasses import asdict

import pytest

from crawlerproj.extract import repeats
from crawlerproj.extract.html.page import read_html

TAGS = [
    '<link rel="stylesheet" href="../s.css">',
    '<link rel="alternate" type="application/rss+xml" href="?feed">',
    '<link rel="canonical" href="c">',
    '<link rel="icon" href="http:own">',
    '<link href="http://a.test]">',
    '<link title="a>b" href="cut">',
    '<script src="s.js"></script>',
    '<script src="a></script>b.js"></script>',
    '<script src="s.js"/></script>',
    '<meta name="description" content="one">',
    '<meta name="description" content="two">',
    '<meta name="robots" content="nofollow">',
    '<meta http-equiv="refresh" content="0">',
    '<meta http-equiv="refresh" content="0;url=next">',
    '<img src="i.png?q=\xe9" srcset="a.png 1x, b.png 2x" style="background:url(bg.png)">',
    '<base href="/base/">',
    '<a href="l">',
    "<svg>",
    "<template>",
]


@pytest.mark.parametrize("seed", range(5))
def test_replayed_tags_give_what_reading_them_gives(seed, monkeypatch):
    rng = random.Random(seed)
    pages = [
        (
            "".join(rng.choices(TAGS, k=6)).encode("latin-1"),
            f"http://site.test/{rng.choice('ab')}/{number}",
            f"text/html; charset={rng.choice(['latin1', 'koi8-r'])}",
        )
        for number in range(200)
    ]
    replayed = [asdict(read_html(*page)) for page in pages]
    assert any(repeats._effects.values())
    monkeypatch.setattr(repeats.Repeats, "replay", lambda self, tag: False)
    assert replayed == [asdict(read_html(*page)) for page in pages]
