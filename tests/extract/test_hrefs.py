"""The shortcuts around the URL parser give what the parser gives."""

import random
from html import escape

import ada_url

from crawlerproj.extract.hrefs import HrefResolver
from crawlerproj.urls import normalize
from tests.extract.pages import examples, read, soup

BASES = [
    "http://a.test/", "http://a.test/d/e/p", "http://a.test/d/e/q?x=/y/", "http://a.test//d//", "https://a.test/d/e/p",
    "http://a.test:81/d/", "http://a.test.b/d/e/p",
]  # fmt: skip
PIECES = [
    "http://a.test/", "http://a.test", "http:", "https:", "mailto:", "//", "../", "../", "./", "..", "%2e", "%2E", "%",
    "u:p@", "é", *"///??##aabb.", *map(chr, range(1, 0x80)),
]  # fmt: skip
PLAIN_PIECES = ["http://a.test/", "../", "../", "%2e", "http:", *"///?#ab.:@;\t "]
HOST_PIECES = ["https://b.", "http://b.", "http://b.test/", "test/", "xn--", "xn--bcher-kva.", "0x", *"/..ab1-_A:?"]


def parsed(href, base):
    try:
        url = ada_url.URL(href, base)
    except ValueError:
        return None
    if url.username or url.password:
        url.username = url.password = ""
    return url.href


def test_any_href_resolves_as_by_the_parser():
    rng = random.Random(1)
    for _ in range(examples(6000)):
        href = soup(rng, rng.choice([PIECES, PLAIN_PIECES, HOST_PIECES]), 6)
        markup = '<a href="{}">x</a>'.format(escape(href, quote=False).replace('"', "&quot;"))
        # What one page left in the caches must not mislead the next.
        for base in rng.choices(BASES, k=3):
            page, expected, target = read(markup, url=base), parsed(href, base), normalize(href, base)
            assert (page.links[0]["url"] == expected) if expected else page.invalid, (href, base)
            assert page.targets == ([target] if target else []), (href, base)


def test_hrefs_resolve_together_as_each_does_alone():
    rng = random.Random(2)
    for _ in range(examples(1500)):
        pieces = rng.choice([PIECES, PLAIN_PIECES, ["../", *"/?##ab."]])
        hrefs, base = [soup(rng, pieces, 5) for _ in range(rng.randint(0, 5))], rng.choice(BASES)
        targets, invalid = {}, {}
        urls = HrefResolver(base).resolve_all(hrefs, targets, invalid)
        alone = list(map(HrefResolver(base).resolve, hrefs))
        assert urls == [url for url, _, _ in alone], (hrefs, base)
        assert list(targets) == list(dict.fromkeys(target for _, target, _ in alone if target))
        assert list(invalid) == list(dict.fromkeys(url for url, _, is_valid in alone if not is_valid))
