"""The browser's requests keep all that the crawl's own do."""

from collections import Counter

from tests.browser.pages import found, script, scripted
from tests.support.cli import crawl, start_crawl
from tests.support.redis_server import RedisServer
from tests.support.site import page, text


def test_two_workers_keep_a_hosts_limits_and_waiting_does_not_count_against_a_page(site):
    def data(request):
        return text(f"http://found.test{request.path}", delay=0.05)

    fetches = "for (const n of [1, 2, 3]) fetch(`${location.pathname}/${n}`).then(r => r.text()).then(add)"
    paths = [f"/{name}" for name in "abcd"]
    site.routes = {
        "/": page(*paths),
        "/app.js": script(fetches),
        **dict.fromkeys(paths, scripted("", head='<script defer src="/app.js"></script>')),
        **{f"{path}/{number}": data for path in paths for number in (1, 2, 3)},
    }
    settings = {"DOWNLOAD_DELAY": 0.7, "AUTOTHROTTLE_ENABLED": False, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    with RedisServer() as redis:
        settings |= {"REDIS_URL": redis.url, "BROWSER_TIMEOUT": 6, "CONCURRENT_REQUESTS": 2}
        workers = [start_crawl(site.url(), "--render", "always", settings=settings) for _ in "12"]
        records = {url: record for worker in workers for url, record in worker.wait().by_url.items()}
    for path in paths:
        assert found(records[site.url(path)]) == {f"{path[1:]}/{number}" for number in (1, 2, 3)}
        assert "warning" not in records[site.url(path)]
    assert min(site.log.gaps()) >= 0.7
    assert site.log.peak_concurrency() == 1
    times = Counter(site.log.paths())
    assert times.pop("/app.js") <= 2
    assert set(times.values()) == {1}


def test_secrets_stay_with_their_origin_and_a_denied_url_is_left_alone(serve):
    other = serve({"/port": text(""), "/host": text("")})
    urls = ["/own", "/denied", other.url("/port"), other.url("/host", host="127.0.0.2")]
    site = serve({"/": scripted(f"for (const url of {urls}) fetch(url, {{mode: 'no-cors'}})"), "/own": text("")})
    settings = {"HTTPAUTH_USER": "me", "HTTPAUTH_PASS": "secret", "HTTPAUTH_DOMAIN": "127.0.0.1"}
    options = ["--render", "always", "--scope", "page", "--deny", "denied", "--header", "X-Key: 1"]
    (record,) = crawl(site.url(), *options, settings=settings).records
    secrets = {it.path: it.headers.keys() & {"authorization", "x-key"} for it in (site.log.pages() + other.log.pages())}
    both = {"authorization", "x-key"}
    assert secrets == {"/": both, "/own": both, "/port": set(), "/host": set()}
    assert site.url("/denied") in record["warning"]
    assert site.log.to(path="/own")[0].headers["user-agent"].startswith("crawlerproj/")


def test_a_page_behind_the_proxy_cannot_reach_a_private_address(serve):
    private = serve()
    proxy = serve({"http://shop.test/": scripted(f"fetch('/data'); fetch('{private.url()}', {{mode: 'no-cors'}})")})
    settings, env = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}, {"http_proxy": proxy.url("")}
    (record,) = crawl("http://shop.test/", "--render", "always", "--scope", "page", settings=settings, env=env).records
    assert proxy.log.paths() == [f"http://shop.test/{name}" for name in ("robots.txt", "", "data")]
    assert {it["url"]: it["error"] for it in record["failed_requests"]}[private.url()] == "private_address"
    assert private.log == []
