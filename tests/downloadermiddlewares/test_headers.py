from base64 import b64decode

import pytest
from scrapy import Request
from scrapy.settings import Settings

from crawlerproj.downloadermiddlewares.headers import HeadersMiddleware
from crawlerproj.errors import InputError
from crawlerproj.job.spec import CrawlSpec
from crawlerproj.worker.worker import Worker


class Crawler:
    """All that the middleware needs of one."""

    def __init__(self, settings):
        self.settings = Settings(settings)

    def get_downloader_middleware(self, kind):
        return None


def identity(spider=None, start=(), scope="host", **settings):
    crawler = Crawler(settings)
    Worker.of(crawler).credentials = (spider or {}).get("credentials", {})
    Worker.of(crawler).spec = CrawlSpec(start=start, scope=scope)
    return HeadersMiddleware.from_crawler(crawler)


def headers_for(middleware, url, **options):
    request = Request(url, **options)
    middleware.process_request(request)
    return request.headers


def login_for(middleware, url, **options):
    value = headers_for(middleware, url, **options).get("Authorization")
    return value and b64decode(value.removeprefix(b"Basic ")).decode()


def test_defaults_fill_in_what_the_request_lacks():
    headers = {"accept": "*/*", "X-A": "1", "Accept-Language": None}
    middleware = identity(start=["http://a.test/"], USER_AGENT="bot/1", DEFAULT_REQUEST_HEADERS=headers)
    headers_for(middleware, "http://a.test/").appendlist("Accept", "text/html")
    assert headers_for(middleware, "http://a.test/", headers={"x-a": "2"}) == {
        b"Accept": [b"*/*"],
        b"User-Agent": [b"bot/1"],
        b"X-A": [b"2"],
    }


@pytest.mark.parametrize(
    ("origin", "url", "sent"),
    [
        ("http://a.test", "http://a.test/x", True),
        ("http://a.test", "https://a.test/x", True),
        ("http://a.test:81", "http://a.test:81/", True),
        ("https://a.test", "http://a.test/", False),
        ("http://a.test", "http://a.test:81/", False),
        ("http://a.test", "https://a.test:8443/", False),
        ("http://a.test:81", "https://a.test:81/", False),
        ("http://a.test", "http://www.a.test/", False),
        ("http://a.test", "http://a.test@b.test/", False),
    ],
)
def test_a_start_urls_credentials_stay_with_its_origin(origin, url, sent):
    middleware = identity({"credentials": {origin: ("zoë", "a:b")}})
    assert login_for(middleware, url) == ("zoë:a:b" if sent else None)


@pytest.mark.parametrize(
    ("domain", "url", "sent"),
    [
        ("a.test", "http://a.test:81/", True),
        ("A.test", "https://www.a.test/", True),
        ("a.test", "http://ba.test/", False),
        ("a.test", "http://a.test.b.test/", False),
        ("a.test:81", "http://a.test:81/", True),
        ("a.test:81", "http://a.test/", False),
        (None, "http://b.test/", True),
    ],
)
def test_httpauth_settings_hold_for_their_domain(domain, url, sent):
    middleware = identity(HTTPAUTH_USER="u", HTTPAUTH_PASS="p", HTTPAUTH_DOMAIN=domain)
    assert login_for(middleware, url) == ("u:p" if sent else None)


def test_a_requests_own_credentials_win():
    middleware = identity({"credentials": {"http://a.test": ("u", "p")}})
    assert login_for(middleware, "http://a.test/", meta={"http_user": "m", "http_pass": "n"}) == "m:n"
    assert headers_for(middleware, "http://a.test/", headers={"Authorization": "Own"})["Authorization"] == b"Own"


@pytest.mark.parametrize(
    ("start", "scope", "url", "sent"),
    [
        ("http://a.test/", "host", "http://a.test./x", "Authorization Cookie X-Key"),
        ("http://a.test/", "host", "https://a.test/x", "Authorization Cookie X-Key"),
        ("http://[::1]:81/", "host", "http://[::1]:81/x", "Authorization Cookie X-Key"),
        ("https://a.test/", "host", "http://a.test/", ""),
        ("http://a.test/", "host", "http://a.test:81/", ""),
        ("http://a.test/", "host", "http://www.a.test/", ""),
        ("http://a.test/", "any", "http://b.test/", ""),
        ("http://www.a.test/", "domain", "https://b.a.test:81/", "X-Key"),
        ("https://www.a.test/", "domain", "http://b.a.test/", ""),
        ("https://a.github.io/", "domain", "https://b.github.io/", ""),
    ],
)
def test_where_secret_default_headers_go(start, scope, url, sent):
    headers = {"authorization": "T", "Cookie": "a=1", "X-Key": "k", "Sec-Fetch-Mode": "navigate"}
    middleware = identity(start=[start], scope=scope, DEFAULT_REQUEST_HEADERS=headers)
    expected = f"Accept Accept-Language Sec-Fetch-Mode User-Agent {sent}"
    assert set(headers_for(middleware, url)) == set(expected.encode().split())


def test_a_copy_that_bypasses_the_frontier_takes_no_secret_along():
    middleware = identity(start=["http://a.test/"], DEFAULT_REQUEST_HEADERS={"X-Key": "k"})
    headers = headers_for(middleware, "http://a.test/", headers={"X-Own": "1"})
    assert set(headers) - set(headers_for(middleware, "http://b.test/", headers=headers)) == {b"X-Key"}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"HTTPAUTH_USER": "u"}, "HTTPAUTH_DOMAIN"),
        ({"HTTPAUTH_USER": "u", "HTTPAUTH_DOMAIN": ""}, "HTTPAUTH_DOMAIN"),
        ({"USER_AGENT": "a\nb"}, "line break"),
        ({"DEFAULT_REQUEST_HEADERS": {"Accept": 1.5}}, "DEFAULT_REQUEST_HEADERS"),
    ],
)
def test_wrong_settings_are_named(settings, words):
    with pytest.raises(InputError, match=words):
        identity(**settings)
