"""Hosts that share one delay and one limit in flight."""

import threading
from itertools import pairwise

import pytest

from tests.support.cli import crawl, start_crawl
from tests.support.dns import NameServer
from tests.support.redis_server import RedisCluster
from tests.support.request_log import RequestLog
from tests.support.site import page, status

FIXED = {"AUTOTHROTTLE_ENABLED": False, "DOWNLOAD_DELAY": 0}


@pytest.fixture
def dns():
    with NameServer(lambda name: "127.0.0.2" if name.startswith("other") else "127.0.0.1") as server:
        yield {"DNS_SERVERS": server.address}


def fill(site, hosts, delay=0.0):
    site.listen("127.0.0.2")
    site.routes |= {"/": page(delay=delay), "/start": page(*(site.url("/", host) for host in hosts))}
    return site.url("/start", hosts[0])


def gaps(log):
    return [later.arrived - earlier.arrived for earlier, later in pairwise(log)]


@pytest.mark.parametrize(("chosen", "peak"), [({}, 2), ({"THROTTLE_BY": "host"}, 12)])
def test_the_subdomains_of_a_crawled_domain_share_its_limit_in_flight(site, dns, frontier, chosen, peak):
    start = fill(site, [f"s{number}.example.test" for number in range(12)], delay=0.05 * peak)
    result = crawl(start, "-a", "scope=domain", settings=FIXED | dns | frontier | chosen)
    assert (len(result.by_url), site.log.pages().peak_in_flight()) == (13, peak)


def test_domains_do_not_wait_for_each_other(site, dns, frontier):
    start = fill(site, [f"s{number}.{name}.test" for number in range(4) for name in "ab"])
    crawl(start, "-a", "scope=any", settings=FIXED | dns | frontier | {"THROTTLE_BY": "domain", "DOWNLOAD_DELAY": 0.15})
    for name in "ab":
        assert min(gaps([request for request in site.log if request.host.endswith(f".{name}.test")])) >= 0.15
    assert (len(site.log), min(gaps(site.log)) < 0.15) == (17, True)


def test_concurrent_requests_per_ip_means_by_address(site, dns, frontier):
    start = fill(site, [f"{name}{number}.test" for name in ("one", "other") for number in range(9)], delay=0.3)
    result = crawl(start, "-a", "scope=any", settings=FIXED | dns | frontier | {"CONCURRENT_REQUESTS_PER_IP": 3})
    assert len(result.records) == 19
    for name in ("one", "other"):
        assert RequestLog(request for request in site.log if request.host.startswith(name)).peak_in_flight() == 3
    assert site.log.peak_in_flight() > 3


@pytest.mark.parametrize("by", ["domain", "address"])
def test_workers_on_a_cluster_keep_one_delay(site, dns, by):
    start = fill(site, [f"s{number}.example.test" for number in range(20)])
    with RedisCluster() as cluster:
        settings = FIXED | dns | {"REDIS_URL": cluster.url, "DOWNLOAD_DELAY": 0.08}
        first = start_crawl(start, "-a", "scope=any", "-a", "crawl=c", settings=settings | {"THROTTLE_BY": by})
        second = start_crawl(start, "-a", "scope=any", "-a", "crawl=c", settings=settings | {"THROTTLE_BY": by})
        assert len(first.wait().records + second.wait().records) == 21
    assert min(gaps(site.log)) >= 0.08


def test_a_killed_crawl_resumes_with_its_slot_free(site, dns, tmp_path):
    start = fill(site, [f"s{number}.example.test" for number in range(8)], delay=0.2)
    command = (start, "-a", "scope=domain", "-o", tmp_path / "records.jsonl")
    settings = FIXED | dns | {"JOBDIR": tmp_path / "job"}
    with start_crawl(*command, settings=settings):
        site.wait_for_requests(12)
    assert "Finished" in crawl(*command, settings=settings, timeout=30).stderr
    assert len(site.log.to(path="/").hosts()) == 8


@pytest.mark.parametrize("settings", [{"THROTTLE_BY": "ip"}, {"THROTTLE_BY": "host", "CONCURRENT_REQUESTS_PER_IP": 2}])
def test_a_value_that_cannot_be_meant_is_refused(site, settings):
    result = crawl(site.url(), settings=settings)
    assert (result.code, "THROTTLE_BY" in result.stderr, site.log) == (2, True, [])


def test_a_retry_after_holds_for_the_whole_domain(site, dns, frontier):
    start = fill(site, [f"s{number}.example.test" for number in range(4)])
    site.routes["s1.example.test/"] = [status(429, {"Retry-After": "2"}), page()]
    crawl(start, "-a", "scope=domain", settings=FIXED | dns | frontier | {"CONCURRENT_REQUESTS_PER_DOMAIN": 1})
    assert gaps(site.log)[[request.status for request in site.log].index(429)] >= 2


def test_new_names_of_a_server_that_has_answered_are_waited_for(site, dns):
    start = fill(site, [f"s{number}.example.test" for number in range(4)])
    links = site.routes["/start"]
    site.routes["/start"] = lambda request: threading.Timer(0.1, site.go_away, [4]).start() or links
    records = crawl(start, "-a", "scope=domain", settings=FIXED | dns | {"DOWNLOAD_DELAY": 0.3}).records
    assert [record["status"] for record in records] == [200] * 5
