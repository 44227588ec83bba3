"""Markup that is made to cost. A case that took quadratic time would run into the test timeout."""

import pytest

from crawlerproj.errors import UrlError
from crawlerproj.extract.hrefs import _memory
from tests.extract.pages import hrefs, read

REFUSED = {
    "nested elements": lambda: "<div>" * 200_000 + "</div>" * 200_000,
    "links and other references": lambda: '<a href="x">x</a>' * 100_001,
    "character references": lambda: "&amp;" * 1_000_001,
    "1,500,000 tags": lambda: "<p>" * 1_500_001,
    "steps through CSS": lambda: "<style>url(" + "\\a" * 500_001,
    "the content of links": lambda: "<a href=x>t<object>" * 3000,
    "characters of URLs": lambda: f'<base href="/{"b" * 100_000}/">' + '<a href="#x">x</a>' * 1000,
}


@pytest.mark.parametrize("limit", REFUSED)
def test_limit_is_named(limit):
    with pytest.raises(UrlError, match=limit) as refusal:
        read(REFUSED[limit]())
    assert refusal.value.kind == "too_complex"


@pytest.mark.parametrize(
    "markup",
    ["<a " + "x " * 1001 + ">", f"<img src=data:{'x' * 5_000_000}>", f"<script>{'<!---->' * 300_000}</script>",
     "<div><template shadowrootmode=open>" * 3000, f"<p><b background=a style={'x' * 1_000_000}>" + "<p>x" * 30_000],
    ids=["attributes", "long tag", "comments in a script", "shadow roots", "a copied style that names no image"],
)  # fmt: skip
def test_bulk_that_costs_little_is_read(markup):
    assert hrefs(f"{markup}<a href=end>") == ["end"]


def test_elements_that_close_themselves_do_not_nest():
    assert hrefs("<p>x<br><li><tr><td><path/>" * 30_000 + "<a href=end>") == ["end"]


@pytest.mark.parametrize(
    "piece",
    ["<", "<!--", "<!-- --", "</", "<p ", "<p x='", '<a href="', "<p/", "&a", "<title></titl", "<p =", "\0"],
)
def test_repeated_piece_is_read_in_one_pass(piece):
    for start in ("", "<a href=open>", "<style>url("):
        try:
            found = hrefs("<a href=first></a>" + start + piece * 100_000)
        except UrlError as error:
            found = [error.kind]
        assert found[0] in ("first", "too_complex")


def test_a_host_name_too_long_for_any_name_server_is_invalid():
    name = "".join(map(chr, range(0x4E00, 0x9000)))
    page = read(f"<a href='ht\ttp://{name}'><a href='//{'u' * 400}@a.test/'><a href={'p' * 400}>")
    assert (len(page.invalid), len(page.targets)) == (1, 2)


def test_remembered_hrefs_are_bounded():
    for page in range(12):
        read("".join(f'<a href="/{page}/{n}">x</a>' for n in range(5000)))
    assert sum(map(len, _memory._tables.values())) < 50_000
