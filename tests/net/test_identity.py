from base64 import b64decode
from types import SimpleNamespace

import pytest
from scrapy import Request
from scrapy.settings import Settings

from crawlerproj.components.identity import Identity
from crawlerproj.errors import InputError


def identity(spider=None, **settings):
    return Identity.from_crawler(SimpleNamespace(settings=Settings(settings), spider=SimpleNamespace(**spider or {})))


def headers_for(middleware, url, **options):
    request = Request(url, **options)
    middleware.process_request(request)
    return request.headers


def login_for(middleware, url, **options):
    value = headers_for(middleware, url, **options).get("Authorization")
    return value and b64decode(value.removeprefix(b"Basic ")).decode()


def test_defaults_fill_in_what_the_request_lacks():
    middleware = identity(USER_AGENT="bot/1", DEFAULT_REQUEST_HEADERS={"accept": "*/*", "X-A": "1", "X-Off": None})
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


def test_secret_default_headers_go_to_the_start_hosts_only():
    middleware = identity({"start_hosts": {"a.test"}}, DEFAULT_REQUEST_HEADERS={"authorization": "T", "Cookie": "a=1"})
    assert set(headers_for(middleware, "https://a.test:81/")) == {b"Authorization", b"Cookie", b"User-Agent"}
    assert set(headers_for(middleware, "https://www.a.test/")) == {b"User-Agent"}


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
