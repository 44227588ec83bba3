"""The names of the files in TEXT_STORE."""

from itertools import product

import pytest

from crawlerproj.output.text_store import file_of
from crawlerproj.urls import normalize

SITES = ("http://a.test", "https://a.test", "https://a.test:80", "http://[::1]:81", "http://..")
SEGMENTS = (
    *("", "a", "A", "a.md", "a.html", "index", "index.md", "%61", "a_b", "a%20b", "a%2Fb", "..%2F..", "%00", ".a"),
    *("%C3%A9", "%c3%a9", "e%CC%81", "%FF", "?", "a?b", "a?b/../c", "x" * 300, "x" * 301, "/".join("y" * 500)),
)


@pytest.mark.parametrize(
    ("url", "file"),
    [
        ("https://a.test/", "a.test/index.md"),
        ("https://a.test/docs/json.html", "a.test/docs/json.html.md"),
        ("https://a.test/caf%C3%A9/", "a.test/café/index.md"),
        ("http://a.test:8000/docs", "a.test@8000@http/docs.md"),
    ],
)
def test_the_tree_mirrors_the_site(url, file):
    assert str(file_of(url)) == file


@pytest.mark.parametrize("ignores_case", [False, True])
def test_each_url_has_a_file_of_its_own_inside_the_folder(ignores_case):
    urls = {normalize("/".join(parts)) for parts in product(SITES, SEGMENTS, SEGMENTS)} - {None}
    urls |= {f"https://a.test/{page}#{route}" for page in ("", "a", "?") for route in ("/a", "!/a", "/a/", "/../../..")}
    # A URL that spells out the name of another's file.
    urls |= {f"https://a.test/{file_of(url).stem}" for url in urls}
    files = [file_of(url, ignores_case=ignores_case) for url in urls]
    fold = str.casefold if ignores_case else str
    names = {fold(str(file)) for file in files}
    assert len(names) == len(urls) > 2000
    assert names.isdisjoint(fold(str(folder)) for file in files for folder in file.parents)
    for file in files:
        assert not file.is_absolute()
        assert len(bytes(file)) < 1000
        assert all(len(part.encode()) < 255 and part[0] != "." and part.isprintable() for part in file.parts)
