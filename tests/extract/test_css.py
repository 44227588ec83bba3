import random

import orjson
import pytest

from crawlerproj.extract.css import read_css
from crawlerproj.extract.limits import MAX_STEPS
from tests.extract.pages import URL, examples, short, soup


def urls(css, content_type="text/css"):
    sheet = read_css(css if isinstance(css, bytes) else css.encode(), URL, content_type)
    return short(embed["url"] for embed in sheet.embeds)


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("p{a:url(a),URL( 'b c' ),url(\n\"d)\")}", ["a", "b%20c", "d)"]),
        ("@import 'a';@IMPORT/**/url(b) print;@import\"c\"", ["a", "b", "c"]),
        (r"p{a:url(a\)b),url('\63 \\d'),url(\0)}", ["a)b", "c/d", "%EF%BF%BD"]),
        ("/* url(no) */p{content:'url(no)';a:myurl(no),my-url(no),éurl(no),url(a)}", ["a"]),
        ("p{a:url(no no),url(no'),url(a)}", ["a"]),
        ("p{content:'cut\n;a:url(a)}", ["a"]),
        ("p{a:url(//h.test/*/a);b:url(b)}", ["http://h.test/*/a", "b"]),
        ("@namespace svg url(http://www.w3.org/2000/svg);p{a:url(a)}", ["a"]),
        ("p{a:url(),url(''),url(#clip),url(data:image/png,x),url(about:blank)}", []),
        ("p{a:-webkit-image-set('a' 1x,url(b) 2x,url('c'),'d' type('image/png'));content:'no'}", ["a", "b", "c", "d"]),
        ("@font-face{src:local('no'),url(f.eot?#iefix) format('no')}", ["f.eot?#iefix"]),
        ("p{a:url(a", ["a"]),
    ],
)
def test_urls(css, expected):
    assert urls(css) == expected


def test_lines_and_invalid_urls():
    sheet = read_css(b"@import 'a';\r\np{x:url(b#1);\ny:url(b#2), url(http://])}", URL, None)
    assert [(embed["text"], embed["line"]) for embed in sheet.embeds] == [
        ("@import", 1),
        ("url()", 2),
        *[("url()", 3)] * 2,
    ]
    assert short(embed["url"] for embed in sheet.embeds) == ["a", "b#1", "b#2", "http://]"]
    assert list(sheet.invalid) == ["http://]"]


@pytest.mark.parametrize("filler", [r".md\:w-1\/2{w:1}", "/**/", "a{b:calc(1px*2)}", f'"a"{"x" * 30}'])
def test_only_references_count_towards_the_limit(filler):
    assert urls(filler * (MAX_STEPS + 1) + " url(a)") == ["a"]


def test_encoding():
    declared = b'@charset "iso-8859-2";p{a:url(\xbe)}'
    assert urls(declared) == urls("p{a:url(ž)}") == urls('@charset "utf-16";p{a:url(ž)}') == ["%C5%BE"]
    assert urls(declared, "text/css;charset=latin1") == ["%C2%BE"]


def test_no_soup_crashes_or_hides_what_follows():
    rng = random.Random(1)
    pieces = [
        "url(",
        "@import",
        "@namespace",
        "image-set(",
        "/*",
        "*/",
        "\\d800",
        "x" * 30,
        "é",
        *"\\\"'()\n ;{}ui-@/\0a",
    ]
    for _ in range(examples(2000)):
        css = soup(rng, pieces, 12)
        orjson.dumps(read_css(css.encode(), URL, None).embeds)
        assert urls(css + " \n*/\n*/);}}\n);p{a:url(last)}")[-1:] == ["last"], css
