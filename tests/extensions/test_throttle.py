"""A host's limits, judged by when requests arrived at the server."""

import time
from email.utils import formatdate

import pytest

from tests.support.cli import crawl
from tests.support.site import page, redirect, status, text

FIXED = {"AUTOTHROTTLE_ENABLED": False}


def hub(site, count, reply=None):
    paths = [f"/{number}" for number in range(count)]
    site.routes |= {"/": page(*paths)} | {path: reply or page() for path in paths}
    return paths


def test_robots_txt_retries_and_hops_all_keep_the_delay(site):
    hub(site, 6)
    site.routes |= {"/1": redirect("/hop"), "/hop": page(), "/2": [status(500), page()], "/3": page(delay=0.4)}
    assert crawl(site.url(), settings=FIXED | {"DOWNLOAD_DELAY": 0.15}).code == 0
    assert len(site.log) == 10
    assert min(site.log.gaps()) >= 0.15


def test_two_ports_of_one_host_share_its_delay(serve):
    sites = [serve(), serve()]
    for site in sites:
        hub(site, 3)
    crawl(" ".join(site.url() for site in sites), settings=FIXED | {"DOWNLOAD_DELAY": 0.1})
    log = sites[0].log
    log += sites[1].log
    log.sort(key=lambda request: request.arrived)
    assert len(log) == 10
    assert min(log.gaps()) >= 0.1


def test_jitter_only_lengthens_the_delay(site):
    hub(site, 15)
    crawl(site.url(), settings=FIXED | {"DOWNLOAD_DELAY": 0.05, "DOWNLOAD_DELAY_JITTER": 2})
    assert min(site.log.gaps()) >= 0.05
    assert max(site.log.gaps()) >= 0.1


@pytest.mark.parametrize(("settings", "peak"), [({}, 2), ({"CONCURRENT_REQUESTS_PER_DOMAIN": 5}, 5)])
def test_requests_in_flight_reach_the_limit_and_no_more(site, settings, peak):
    hub(site, 10, page(delay=0.3))
    crawl(site.url(), settings=settings)
    assert site.log.peak_concurrency() == peak


def test_a_process_keeps_to_its_own_limit(site):
    site.routes["/"] = page(delay=0.3)
    crawl(" ".join(site.url("/", f"127.0.2.{n}") for n in range(1, 10)), settings={"CONCURRENT_REQUESTS": 3})
    assert site.log.peak_in_flight() == 3


def test_only_the_start_host_on_loopback_goes_without_the_default_delay(site):
    other = [site.url(f"/{number}", "127.0.0.2") for number in range(3)]
    own = hub(site, 20)
    site.routes["127.0.0.1/"] = page(*own, *other)
    crawl(site.url(), "-a", "scope=any")
    assert min(site.log.gaps("127.0.0.2")) >= 0.25
    assert min(site.log.gaps("127.0.0.1")) < 0.25


def test_the_delay_follows_latency_up_and_down(site):
    hub(site, 10)
    site.routes["/1"] = page(delay=0.8)
    settings = {"DOWNLOAD_DELAY": 0.02, "AUTOTHROTTLE_START_DELAY": 0.02, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    crawl(site.url(), settings=settings)
    after_slow = site.log.gaps()[site.log.paths().index("/2") :]
    assert after_slow[0] >= 0.4
    assert min(after_slow[-3:]) < 0.2


@pytest.mark.parametrize("trouble", [status(503), status(429)], ids=["503", "429"])
def test_the_delay_grows_on_overload_and_shrinks_again(site, trouble):
    hub(site, 9)
    site.routes["/0"] = [trouble, page()]
    settings = {"DOWNLOAD_DELAY": 0.02, "AUTOTHROTTLE_START_DELAY": 0.02, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    result = crawl(site.url(), settings=settings)
    after = site.log.gaps()[site.log.paths().index("/0") :]
    assert after[0] >= 1
    assert after[1] >= 0.5
    assert min(after[-3:]) < 0.25
    assert result.by_url[site.url("/0")]["status"] == 200


@pytest.mark.parametrize("form", ["seconds", "date", "server error"])
def test_retry_after_holds_the_whole_host(site, form):
    def busy(request):
        if form != "date":
            return status(429 if form == "seconds" else 500, {"Retry-After": "2"})
        wrong_clock = time.time() - 5000
        return status(503, {"Retry-After": formatdate(wrong_clock + 2), "Date": formatdate(wrong_clock)})

    hub(site, 3)
    site.routes["/0"] = [busy, page()]
    result = crawl(site.url(), settings=FIXED | {"CONCURRENT_REQUESTS_PER_DOMAIN": 1})
    assert site.log.gaps()[site.log.paths().index("/0")] >= 2
    assert {record["status"] for record in result.records} == {200}


def test_a_retry_after_of_an_hour_is_neither_waited_out_nor_broken(site):
    paths = hub(site, 4, status(429, {"Retry-After": "3600"}))
    result = crawl(site.url(), settings={"CONCURRENT_REQUESTS_PER_DOMAIN": 1})
    assert [result.by_url[site.url(path)]["error"] for path in paths] == ["throttled"] * 4
    assert site.log.paths() == ["/robots.txt", "/", "/0"]
    assert "HOST_WAIT_MAX" in result.stderr


def test_a_crawl_delay_over_the_limit_ends_as_throttled(site):
    site.routes |= {"/robots.txt": text("User-agent: *\nCrawl-delay: 600"), "/": page()}
    result = crawl(site.url())
    assert (result.code, result.records[0]["error"]) == (0, "throttled")
    assert site.log.paths() == ["/robots.txt"]


def test_one_start_with_a_crawl_delay_does_not_slow_ten_others(site):
    hosts = [f"127.0.3.{number}" for number in range(1, 12)]
    site.routes |= {"/": page("/1"), "/1": page("/2"), "/2": page("/3"), "/3": page()}
    site.routes |= {f"{hosts[0]}/robots.txt": text("User-agent: *\nCrawl-delay: 5"), f"{hosts[0]}/1": page()}
    crawl(" ".join(site.url("/", host) for host in hosts), settings=FIXED | {"DOWNLOAD_DELAY": 0.05})
    assert min(site.log.gaps(hosts[0])) >= 5
    assert len(site.log) == 10 * 5 + 3
    assert [(request.host, request.path) for request in site.log[-2:]] == [(hosts[0], "/"), (hosts[0], "/1")]


def test_download_slots_set_one_host_apart(site):
    hub(site, 3)
    crawl(site.url(), settings={"DOWNLOAD_SLOTS": '{"127.0.0.1": {"delay": 0.2}}', "AUTOTHROTTLE_ENABLED": False})
    assert min(site.log.gaps()) >= 0.2
