"""Our own name server, network or proxy is down: the crawl says so and waits, and blames no host."""

import math
import subprocess
import sys
import time
from collections import Counter

import pytest

from tests.support.checking import linkcheck, verdicts
from tests.support.cli import ROOT, crawl, read_records, run
from tests.support.dns import DROP, REFUSED, SERVFAIL, NameServer
from tests.support.site import page, reset, status

SETTINGS = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False, "ALLOW_PRIVATE_ADDRESSES": True, "DNS_TIMEOUT": 1}


class Window:
    """A time that begins with the numbered event."""

    def __init__(self, event, seconds):
        self._left, self._seconds, self.end = event, seconds, None

    def is_open(self):
        self._left -= 1
        if self._left < 0 and self.end is None:
            self.end = time.monotonic() + self._seconds
        return self.end is not None and time.monotonic() < self.end


@pytest.fixture
def survey(site, tmp_path):
    site.routes["/"] = page()
    seeds = tmp_path / "seeds.txt"
    seeds.write_text("\n".join(site.url("/", f"site{number}.test") for number in range(150)))
    return "crawl", "links", "-a", f"seeds={seeds}", "-a", "scope=page"


def outcomes(records):
    return Counter(record["error"] for record in records)


@pytest.mark.parametrize(("silence", "begins"), [(DROP, 100), (SERVFAIL, 100), (REFUSED, 0)])
def test_no_domain_is_blamed_for_our_name_server(survey, frontier, silence, begins):
    outage, own = Window(begins, 3), {"site7.test": SERVFAIL, "site8.test": DROP, "site9.test": None}
    with NameServer(lambda name: silence if outage.is_open() else own.get(name, "127.0.0.1")) as dns:
        result = run(*survey, settings=SETTINGS | frontier | {"DNS_SERVERS": dns.address, "RETRY_TIMES": 1})
    assert (result.code, outcomes(result.records)) == (0, {None: 147, "dns_failed": 2, "dns_not_found": 1})
    assert result.stderr.count("for the name server, which is down") == 1
    assert "the name server is back" in result.stderr


def test_an_outage_that_lasts_stops_the_crawl_and_it_resumes(survey, frontier, tmp_path):
    outage, file = Window(100, math.inf), tmp_path / "records.jsonl"
    with NameServer(lambda name: SERVFAIL if outage.is_open() else "127.0.0.1") as dns:
        settings = SETTINGS | (frontier or {"JOBDIR": tmp_path / "job"}) | {"DNS_SERVERS": dns.address}
        stopped = run(*survey, "-o", file, settings=settings | {"HOST_WAIT_MAX": 2})
        assert (stopped.code, "error: the name server has been down for" in stopped.stderr) == (1, True)
        assert "Traceback" not in stopped.stderr
        assert outcomes(read_records(file)).keys() <= {None}
        outage.end = 0
        assert run(*survey, "-o", file, settings=settings).code == 0
    assert len({record["url"] for record in read_records(file) if record["status"] == 200}) == 150


@pytest.mark.parametrize("trouble", ["away", "resets", "has no uplink"])
def test_no_host_is_blamed_for_our_proxy(serve, survey, trouble):
    outage = Window(100, 3)

    def relay(request):
        if not outage.is_open():
            return status(502) if "site149." in request.path else page()
        if trouble == "away":
            proxy.go_away(3)
        return status(503) if trouble == "has no uplink" else reset()

    proxy = serve(relay)
    result = run(*survey, settings=SETTINGS | {"ROBOTSTXT_OBEY": False}, env={"ALL_PROXY": proxy.url()})
    assert (result.code, outcomes(result.records)) == (0, {None: 149, "http": 1})
    assert f"for the proxy {proxy.url('')}, which is down" in result.stderr


def test_a_proxy_that_refuses_us_is_named_in_a_field_of_the_record(serve):
    proxy = serve(lambda request: status(407))
    result = crawl("http://a.test/", env={"http_proxy": proxy.url()}, settings=SETTINGS)
    assert (result.code, result.records[0]["proxy"]) == (1, proxy.url(""))


@pytest.mark.parametrize("how", ["no-route", "silence"])
def test_no_host_is_blamed_for_our_network(how):
    command = ["unshare", "--net", "--map-root-user", sys.executable, "-m", "tests.net.lost_network", how]
    if subprocess.run([*command[:3], "true"], capture_output=True, check=False).returncode:
        pytest.skip("this system gives no network namespace")
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120, check=False)
    assert result.stdout.strip() == "0 {None: 60}", result.stderr
    assert "for the network, which is down" in result.stderr


def test_a_check_with_no_name_server_still_reports_the_site_itself(site, tmp_path):
    site.routes["/"] = page("/gone", "http://outside.test/")
    result, report = linkcheck(tmp_path, site.url(), settings={"HOST_WAIT_MAX": 2})
    assert (result.code, verdicts(report)) == (2, {site.url("/gone"): "broken"})
    assert "the name server has been down" in report["incomplete"]
