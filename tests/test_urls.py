import random

import pytest

from crawlerproj.urls import authority_of, domain_of, host_of, is_address, normalize, origin_of
from tests.extract.pages import examples, soup


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (" HTTP://u:p@Bücher.example:80/a/../b c?d#e", "http://xn--bcher-kva.example/b%20c?d"),
        ("https://a_b.test/AC%252FDC;?o=2&o=1", "https://a_b.test/AC%252FDC;?o=2&o=1"),
        ("https://a.test/@me?to=a@b", "https://a.test/@me?to=a@b"),
        ("http://2130706433", "http://127.0.0.1/"),
        ("http://a.test]", None),
        ("http://a.test/\ud800", None),
        ("file:///etc/hosts", None),
        ("a.test", None),
    ],
    ids=ascii,
)
def test_normalize(text, url):
    assert normalize(text) == url


def test_normalize_against_a_base():
    assert normalize("///other.test/p", "https://a.test/") == "https://other.test/p"
    assert normalize("../p#f", "http://u:p@a.test/d/e/") == "http://a.test/d/p"


@pytest.mark.parametrize(
    ("url", "authority", "host", "address", "domain"),
    [
        ("https://www.example.co.uk:8443/a:b", "www.example.co.uk:8443", "www.example.co.uk", False, "example.co.uk"),
        ("http://a.example.org./", "a.example.org.", "a.example.org", False, "example.org"),
        ("http://a/", "a", "a", False, "a"),
        ("http://127.0.0.1:81/", "127.0.0.1:81", "127.0.0.1", True, "127.0.0.1"),
        ("http://[::1]:81/", "[::1]:81", "[::1]", True, "[::1]"),
    ],
)
def test_parts(url, authority, host, address, domain):
    assert origin_of(url) == f"{url.partition(':')[0]}://{authority}"
    assert (authority_of(url), host_of(url), is_address(host), domain_of(host)) == (authority, host, address, domain)


def test_any_normalized_url_is_stable_and_has_parts():
    rng = random.Random(1)
    pieces = ["[::1]", "0x7f", "xn--", "%2e", "u:p@", ":80", "..", "ß", "。", *"aab1.:/\\?#@%[] \t"]
    urls = [normalize(rng.choice(["http://", "HTTPS:"]) + soup(rng, pieces, 7)) for _ in range(examples(5000))]
    assert any(urls)
    for url in filter(None, urls):
        assert normalize(url) == url
        assert url.isascii()
        assert "#" not in url
        assert "@" not in authority_of(url)
        assert url.startswith(origin_of(url) + "/")
        assert domain_of(host_of(url))
