from collections import deque
from hashlib import sha256
from urllib.parse import quote

import pytest

from crawlerproj.policy.traps import trap_reason
from crawlerproj.urls import normalize
from tests.support.nginx import POSTGRESQL_DOCS, PYTHON_DOCS

ORIGIN = "http://site.test"


def fetched(start, hrefs_of):
    """Crawl a made-up site, and count what is fetched. Gives up at 1,000."""
    queue, seen, count = deque([(ORIGIN + start, None, 0)]), set(), 0
    while queue and count < 1000:
        url, referrer, depth = queue.popleft()
        if url not in seen and not trap_reason(url, 4096, referrer, depth):
            count += 1
            queue += [(normalize(href, url), url, depth + 1) for href in hrefs_of(url)]
        seen.add(url)
    return count


@pytest.mark.parametrize("start", ["/", "/docs/trap/"])
@pytest.mark.parametrize(
    "hrefs",
    [
        ["a/"], ["1/"], ["a/b/"], ["a/b/c/d/e/"], ["a/", "b/"], ["1/", "2/"], ["a/", "b/", "c/"], [".//"],
        ["a/index.html", "b/index.html", "c/index.html"], ["page/2/", "page/3/", "page/4/"], ["a/b/", "c/d/"],
        ["a/", "b/c/", "d/e/f.html"], ["1/", "2/", "3/"],
    ],
    ids=" ".join,
)  # fmt: skip
def test_relative_links_that_deepen_the_path(start, hrefs):
    assert 1 < fetched(start, lambda url: hrefs) < (10 if len(hrefs) == 1 else 100)


def test_three_links_of_two_segments_each():
    # The first repeat of each is fetched: it is more often a link that lacks its slash than a trap.
    assert fetched("/", lambda url: ["a/b/", "c/d/", "e/f/"]) == 127


GROWING = {
    "doubled": lambda url: [url + "&" + url.partition("?")[2]],
    "second question mark": lambda url: [url + "?" + url.partition("?")[2]],
    "no separator": lambda url: [url + "a=1"],
    "three parameters": lambda url: [url + tail for tail in ("&x=1", "&y=2", "&z=3")],
    "three values": lambda url: [url + tail for tail in ("&f=1", "&f=2", "&f=3")],
    "two at a time": lambda url: [url + tail for tail in ("&s=a&o=1", "&s=b&o=1", "&s=c&o=2")],
    "prepended": lambda url: [url.replace("?", head) for head in ("?x=1&", "?y=2&")],
    "nested": lambda url: [f"/{page}?next={quote(url, safe='')}" for page in "abc"],
    "nested path": lambda url: [f"/{page}?next={quote(url.removeprefix(ORIGIN))}" for page in "abc"],
    "nested as it is": lambda url: [f"/{page}?next={url}" for page in "abc"],
    "path parameters": lambda url: [url.partition("?")[0] + tail for tail in (";s=1", ";t=2")],
    "two counters": lambda url: [f"{url}&{name}={url.count('&')}" for name in "nm"],
    "two sessions": lambda url: [f"{url}&sid={token(url + salt)}" for salt in "ab"],
    "a list in a value": lambda url: [url + ",a", url + ",b"],
}
CHAINS = {
    "counter": lambda url: f"{url}&n={url.count('&')}",
    "numbered names": lambda url: f"{url}&p{url.count('&')}=1",
    "session added": lambda url: f"{url}&sid={token(url)}",
    "session in the path": lambda url: f"{url.partition('?')[0]};jsessionid={token(url)}",
    "value by a letter": lambda url: url + "x",
    "value by a digit": lambda url: url + "1",
    "value by a token": lambda url: url + token(url),
    "value by a counter": lambda url: f"{url}-{url.count('-')}",
    "value at its start": lambda url: url.replace("=", "=" + token(url)),
    "value beside another": lambda url: f"/p?t={token(url)}&a={url.rpartition('=')[2]}x",
    "segment": lambda url: url.partition("?")[0] + "x",
}


def token(seed):
    return sha256(seed.encode()).hexdigest()[:8]


@pytest.mark.parametrize("kind", CHAINS)
def test_urls_that_grow_without_repeating_themselves(kind):
    assert 1 < fetched("/p?a=1", lambda url: [CHAINS[kind](url)]) < 25


@pytest.mark.parametrize("kind", GROWING)
def test_queries_that_grow(kind):
    assert 1 < fetched("/p?a=1", GROWING[kind]) < 100


@pytest.mark.parametrize(
    "path",
    [
        "/maven2/org/apache/maven/maven/3.9.6/maven-3.9.6.pom",
        "/maven2/junit/junit/4.13/",
        "/docs/api/java.sql/java/sql/class-use/Array.html",
        "/django/django/tree/main/django",
        "/scrapy/scrapy/blob/master/scrapy/core/engine.py",
        "/scrapy/scrapy/blob/master/scrapy/crawler.py",
        "/apache/kafka/blob/trunk/clients/src/main/java/org/apache/kafka/clients/Metadata.java",
        "/google/guava/blob/master/guava/src/com/google/common/base/Joiner.java",
        "/tokio/latest/src/tokio/runtime/runtime.rs.html",
        "/app/node_modules/a/node_modules/b/node_modules/c/index.js",
        "/users/1/posts/1/comments/1",
        "/2011/11/11/11/",
        "/2020/01/01/00/00/00/",
        "/tiles/0/0/0/0.png",
        "/media/a/b/a/b/abab.jpg",
        "/?" + "&".join(f"id={n}" for n in range(100)),
        "/?a=1&a=1",
        "/?field=a&op=is&v=1&field=b&op=is&v=1&field=c&op=is",
        "/?q=a%3F&r=b%3F&s=c%3F",
        "/login?next=" + quote("/auth?to=" + quote("/back?u=" + quote("http://a.test/", safe=""), safe=""), safe=""),
    ],
)
def test_real_urls_are_not_cut(path):
    assert trap_reason(ORIGIN + path, 2048) is None


@pytest.mark.parametrize(
    ("referrer", "path"),
    [
        ("/serde/latest/serde/de/index.html", "/serde/latest/serde/de/de/index.html"),
        ("/rand/0.8.5/rand/", "/rand/0.8.5/rand/rand/"),
        ("/llvm/llvm/tree/main/llvm/include", "/llvm/llvm/tree/main/llvm/include/llvm"),
        ("/cars/", "/cars/all/all/all/all"),
        ("/cars/bmw/all/all/all", "/cars/all/all/all/all"),
        ("/sitemap.xml", "/luxembourg/luxembourg/luxembourg/"),
        ("/bible/1/1/1/2/", "/bible/1/1/1/1/"),
        ("/", "/static/a/b/a/b/site.css"),
        # A link that lacks its first slash is fetched, so that a link check finds it broken.
        ("/en/docs/", "/en/docs/en/docs/"),
        ("/?lang=en&page=1", "/?lang=en&page=2&lang=en"),
        ("/cart", "/cart?qty=1&qty=1&qty=2&qty=1"),
        ("/?page=111", "/?page=1111"),
        ("/?q=tea", "/?q=tea+pots"),
        ("/?dir=src/main/java/org/example", "/?dir=src/main/java/org/example/io"),
        ("/a-long-title-that-says-what-the-post-is-about", "/a-long-title-that-says-what-the-post-is-about-2"),
        ("/bugs?s=1&s=2&s=3&s=4&s=5", "/bugs?s=1&s=2&s=3&s=4&s=5&order=age"),
        ("/list?id=1&id=2", "/list?" + "&".join(f"id={n}" for n in range(100))),
    ],
)
def test_real_links_are_not_cut_however_deep(referrer, path):
    assert trap_reason(ORIGIN + path, 2048, ORIGIN + referrer, 50) is None


@pytest.mark.parametrize("folder", [PYTHON_DOCS, POSTGRESQL_DOCS], ids=["python", "postgresql"])
def test_documentation_sites_are_not_cut(folder):
    assert {trap_reason(f"{ORIGIN}{file}", 2048) for file in folder.rglob("*")} == {None}


def test_length():
    url = f"{ORIGIN}/{'x' * 3000}"
    assert trap_reason(url, 2048) == "the URL is longer than 2,048 characters"
    assert trap_reason(url, len(url)) is trap_reason(url, 0) is None
    assert "40 segments" in trap_reason(ORIGIN + "".join(f"/{n}" for n in range(41)), 2048)
