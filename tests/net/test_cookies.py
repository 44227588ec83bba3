import random
from dataclasses import replace
from email.utils import formatdate
from time import time

import pytest

from crawlerproj.net.cookie_parsing import Cookie, cookie_header, parse_cookies

PAGE = "https://www.example.org/docs/page?x=/y/z"


def parse(*headers, url=PAGE):
    return parse_cookies(url, [header.encode("latin-1") for header in headers])


@pytest.mark.parametrize(
    ("header", "sent_to", "not_sent_to"),
    [
        ("a=1", "http://www.example.org:81/docs", "https://www.example.org/docs2"),
        ("a=1", "https://www.example.org/docs/x/y", "https://sub.www.example.org/docs/"),
        ("a=1; Path=relative", "https://www.example.org/docs/", "https://www.example.org/"),
        ("a=1; path=/x; PATH=/y/", "https://www.example.org/y/z", "https://www.example.org/y"),
        ("a=1; Domain=.Example.ORG; Path=/", "https://a.b.example.org/", "https://badexample.org/"),
        ("a=1; Domain=www.example.org; Path=/", "https://a.www.example.org/", "https://example.org/"),
        ("a=1; Domain=; Path=/", "https://www.example.org/", "https://a.www.example.org/"),
        ("a=1; Secure; Path=/", "https://www.example.org/", "http://www.example.org/"),
    ],
)
def test_where_a_cookie_goes(header, sent_to, not_sent_to):
    assert cookie_header(parse(header), sent_to) == b"a=1"
    assert cookie_header(parse(header), not_sent_to) is None


@pytest.mark.parametrize(
    ("url", "header"),
    [
        (PAGE, "a=1; Domain=org"),
        (PAGE, "a=1; Domain=other.org"),
        (PAGE, "a=1; Domain=sub.www.example.org"),
        (PAGE, "a=1; Domain=ample.org"),
        ("https://a.co.uk/", "a=1; Domain=co.uk"),
        ("https://a.github.io/", "a=1; Domain=github.io"),
        ("https://a.s3.amazonaws.com/", "a=1; Domain=amazonaws.com"),
        ("http://127.0.0.1/", "a=1; Domain=0.0.1"),
        ("http://example.org/", "a=1; Secure"),
        (PAGE, "__Secure-a=1"),
        (PAGE, "__Host-a=1; Secure"),
        (PAGE, "__host-a=1; Secure; Path=/; Domain=example.org"),
        (PAGE, "=__Host-a=1"),
        (PAGE, "a=1\x002"),
        (PAGE, "="),
        (PAGE, "a=" + "x" * 4096),
    ],
)
def test_cookies_that_are_refused(url, header):
    assert parse(header, url=url) == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "github.io"])
def test_a_host_that_is_no_domain_keeps_a_cookie_to_itself(host):
    [cookie] = parse(f"a=1; Domain={host}", url=f"http://{host}/")
    assert (cookie.host_only, cookie.matches_host(host), cookie.matches_host(f"a.{host}")) == (True, True, False)


@pytest.mark.parametrize(
    ("header", "sent"),
    [
        (" a = b c ; x", b"a=b c"),
        ('a="b=c"', b'a="b=c"'),
        ("token", b"token"),
        ("a=", b"a="),
        ("a=\xff\xa0", b"a=\xff\xa0"),
        ("__Host-a=1; Secure; Path=/", b"__Host-a=1"),
    ],
)
def test_a_value_goes_back_as_it_came(header, sent):
    assert cookie_header([Cookie.decode(cookie.encode()) for cookie in parse(header)], PAGE) == sent


@pytest.mark.parametrize(
    ("attributes", "ttl"),
    [
        ("", 86400),
        ("Max-Age=60", 60),
        ("Max-Age=-1", 0),
        ("Max-Age=" + "9" * 500, 86400),
        ("Max-Age=5; Max-Age=soon", 5),
        ("Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT", 60),
        ("Expires=Thu, 01-Jan-70 00:00:01 GMT", 0),
        ("expires=Sun Nov  6 08:49:37 1994", 0),
        ("Expires=Fri, 31 Dec 9999 23:59:59 GMT", 86400),
        ("Expires=31 Feb 1999 00:00:00", 86400),
        ("Expires=0", 86400),
    ],
)
def test_how_long_a_cookie_lives(attributes, ttl):
    cookies = parse(f"a=1; {attributes}")
    assert cookies[0].ttl == ttl
    assert cookie_header(cookies, PAGE) == (b"a=1" if ttl else None)


def test_a_renewed_cookie_encodes_the_same():
    [first], [renewed] = parse("a=1; Max-Age=5"), parse(f"a=1; Expires={formatdate(time() + 600, usegmt=True)}")
    assert renewed.ttl == pytest.approx(600, abs=30)
    assert first.encode() == renewed.encode() != parse("a=2")[0].encode()


def test_the_last_cookie_of_a_key_wins_and_longer_paths_go_first():
    cookies = parse("a=1; Path=/", "a=2", "a=3", "a=4; Domain=www.example.org")
    assert cookie_header(cookies, PAGE) == b"a=3; a=4; a=1"


def test_counts_and_sizes_are_bounded():
    cookies = parse(*(f"c{n}={'x' * 1000}" for n in range(1000)))
    assert len(cookies) == 50
    assert 7000 < len(cookie_header(cookies, PAGE)) <= 8000


def test_any_header_is_safe_to_store_and_to_send():
    rng = random.Random(3)
    words = [*'=;. /"\\\n\xff-', "a", "Domain=", "example.org", "Path=", "Expires=", "Max-Age=", "1", "Jan", "1:2:3"]
    cookies = [c for _ in range(5000) for c in parse("".join(rng.choices(words, k=rng.randint(0, 12))))]
    assert len(cookies) > 1000
    for cookie in cookies:
        assert Cookie.decode(cookie.encode()) == cookie
        assert cookie.matches_host("www.example.org")
        assert b"\n" not in (cookie_header([cookie], PAGE) or b"")


def test_a_cookie_stored_without_its_age_is_read_as_the_oldest():
    [new] = parse("a=1; Path=/")
    stored = [replace(new, created=time()).encode(), '["z","0","www.example.org","/",1,0]']
    assert cookie_header(map(Cookie.decode, stored), PAGE) == b"z=0; a=1"
