"""`status`, `pause`, `resume` and `host` on a running crawl. Each test takes many steps, to share its crawl."""

import json
import math
import os
import pty
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import pytest

from crawlerproj.frontier.messages import HostControl
from tests.support import cli
from tests.support.crew import hold
from tests.support.ports import free_port
from tests.support.site import Reply, page, reset, status, text

FAST, BUSY, STRICT, AWAY, SLOW, STUCK = (f"127.0.0.{number}" for number in range(2, 8))
UNPACED = {"AUTOTHROTTLE_ENABLED": False, "DOWNLOAD_DELAY_JITTER": 0, "DOWNLOAD_TIMEOUT": 170}
PAGES = [f"/{number}" for number in range(300)]

PLAIN_SPIDER = """
from scrapy import Request, Spider

class Pages(Spider):
    name = "pages"

    async def start(self):
        for url in self.urls.split():
            yield Request(url)

    def parse(self, response):
        yield {"url": response.url}
        # A lambda cannot be stored, so those requests wait for turns and not for leases.
        callback = (lambda page: self.parse(page)) if "/unstored" in response.url else None
        yield from response.follow_all(css="a", callback=callback)
"""


def since(site, moment, host=None):
    return type(site.log)(request for request in site.log.to(host) if request.arrived > moment)


def checked(metrics):
    result = subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr
    samples = (line.rpartition(" ") for line in metrics.splitlines() if not line.startswith("#"))
    return {name.replace('{crawl="job"}', "").replace('crawl="job",', ""): float(value) for name, _, value in samples}


def test_status_says_why_each_host_waits_and_blocks_end_the_crawl(site, operator):
    def go_away(request):
        site.go_away(math.inf, AWAY)
        return reset()

    few = PAGES[:5]
    site.routes |= dict.fromkeys(few, page()) | {
        "/": page(*few),
        "/stuck": page(),
        f"{FAST}/": page("/missing"),
        f"{BUSY}/0": status(429, headers={"Retry-After": "700"}),
        f"{STRICT}/robots.txt": text("User-agent: *\nCrawl-delay: 900"),
        f"{AWAY}/1": go_away,
    }
    released, port = hold(site, site.url("/stuck", STUCK)), free_port()
    starts = [site.url("/", host) for host in (FAST, BUSY, STRICT, AWAY, SLOW, STUCK)] + [site.url("/stuck", STUCK)]
    slots = {SLOW: {"delay": 800}, STUCK: {"concurrency": 2}}
    limits = {"DOWNLOAD_DELAY": 0, "CONCURRENT_REQUESTS_PER_DOMAIN": 1, "DOWNLOAD_SLOTS": json.dumps(slots)}
    settings = operator.settings | UNPACED | limits | {"METRICS_PORT": port, "HOST_WAIT_MAX": 1000}
    crawl = cli.start_crawl(" ".join(starts), *operator.arguments, settings=settings)
    cli.wait_until(lambda: site.log.to(AWAY, "/1") and site.log.to(BUSY, "/0") and len(site.log.to(STUCK)) == 3)
    time.sleep(1.5)

    state = operator.status("--hosts")
    assert (state["state"], state["workers"], state["errors"]) == ("running", 1, {"http": 1})
    assert 900 < state["seconds_left"] < 1800
    rows = {row["host"]: row for row in state["backlogs"]}
    expected = {
        BUSY: "Retry-After with status 429; next try in",
        STRICT: "a Crawl-delay of 900 s",
        AWAY: "an outage: ",
        SLOW: "a delay of 800 s",
        STUCK: "the depth barrier",
    }
    assert {host: row["reason"][: len(expected[host])] for host, row in rows.items()} == expected
    assert [rows[host]["queued"] for host in (BUSY, STRICT, SLOW, STUCK)] == [5, 1, 1, 5]

    printed = checked(operator("status", "--prometheus", "--hosts").stdout)
    assert printed[f'crawlerproj_host_urls_queued{{host="{BUSY}"}}'] == 5
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as response:
        served = checked(response.read().decode())
    for metrics in (printed, served):
        assert all(name.startswith("crawlerproj_") for name in metrics)
        assert (metrics["crawlerproj_workers"], metrics['crawlerproj_outcomes{outcome="http"}']) == (1, 1)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((FAST, port))

    terminal, line = pty.openpty()
    watch = operator.start("status", "--watch", "--hosts", stdout=line, env={"TERM": "xterm", "COLUMNS": 200})
    os.close(line)
    shown = b""
    while b"Crawl-delay" not in shown:
        shown += os.read(terminal, 65536)
    moment = time.time()
    assert operator("host", site.url("/", BUSY), "--block").stdout == f"{BUSY}: blocked\n"
    for host in (STRICT, AWAY, SLOW):
        operator.directly(lambda frontier, host=host: frontier.set_control(host, HostControl(is_blocked=True)))
    released.set()
    with suppress(OSError):
        while more := os.read(terminal, 65536):
            shown += more
    os.close(terminal)
    assert (watch.wait().code, b"\x1b[2K" in shown, b"state      finished" in shown) == (0, True, True)

    result = crawl.wait(30)
    assert (result.code, since(site, moment).hosts()) == (0, {STUCK})
    blocked = {url for url, record in result.by_url.items() if record["error"] == "blocked"}
    assert blocked >= {site.url("/", STRICT), site.url("/", SLOW), site.url("/4", AWAY), site.url("/0", BUSY)}
    assert f"{len(blocked)} on blocked hosts" in result.stderr


def test_limits_and_a_pause_take_hold_and_last_through_a_kill(site, operator, tmp_path):
    site.routes |= dict.fromkeys(PAGES, Reply(delay=0.05)) | {"/": page(*PAGES)}
    settings = operator.settings | UNPACED | {"DOWNLOAD_DELAY": 100, "ROBOTSTXT_OBEY": False}
    arguments = (site.url(), *operator.arguments, "-o", tmp_path / "records.jsonl")
    workers = [cli.start_crawl(*arguments, settings=settings) for _ in range(2 if operator.name else 1)]
    site.wait_for_requests(1)

    operator("host", "127.0.0.1", "--delay", "0.3")
    moment = time.time()
    site.wait_for_requests(4)
    assert site.log[1].arrived < moment + 1
    operator("pause")
    moment = time.time() + 1
    time.sleep(2)
    assert [worker.kill().stderr.count("The crawl is paused") for worker in workers] == [1] * len(workers)
    worker = cli.start_crawl(*arguments, settings=settings)
    cli.wait_until(lambda: "The crawl is paused" in worker.stderr)
    table = operator("status").stdout
    assert "state      paused\n" in table
    assert "control    127.0.0.1: a delay of 0.3 s\n" in table
    assert since(site, moment) == []

    operator("resume")
    moment, count = time.time(), len(site.log)
    site.wait_for_requests(count + 3)
    assert site.log[count].arrived < moment + 1
    assert min(site.log.gaps()) >= 0.3

    operator("host", "127.0.0.1", "--delay", "0", "--concurrency", "5")
    assert worker.wait().code == 0
    assert site.log.peak_concurrency() == 5
    assert sorted(site.log.paths()) == sorted(["/", *PAGES])


def test_a_plain_spider_is_paused_blocked_and_retried(site, operator, tmp_path):
    routes = dict.fromkeys(PAGES, page()) | {"/": page(*PAGES[:3])}
    site.routes = lambda request: routes.get(request.path) or page(f"/unstored/{len(site.log)}")
    (tmp_path / "pages.py").write_text(PLAIN_SPIDER)
    limits = {"DOWNLOAD_DELAY": 0.2, "DOWNLOAD_SLOTS": json.dumps({SLOW: {"delay": 800}}), "ROBOTSTXT_OBEY": False}
    settings = operator.settings | UNPACED | limits | {"RECORDS_FILE": tmp_path / "records.jsonl"}
    urls = f"urls={site.url('/unstored', FAST)} {site.url('/', SLOW)}"
    crawl = cli.start("runspider", tmp_path / "pages.py", "-a", urls, *operator.arguments, settings=settings)
    site.wait_for_requests(4)

    operator("pause")
    moment = time.time() + 1
    operator("host", SLOW, "--block")
    time.sleep(max(0, moment + 1 - time.time()))
    assert since(site, moment) == []
    operator.directly(lambda frontier: frontier.set_paused(False))
    cli.wait_until(lambda: operator.directly(lambda frontier: frontier.status()).kept == 3)
    blocked = [record["url"] for record in cli.read_records(tmp_path / "records.jsonl") if record["error"] == "blocked"]
    assert (sorted(blocked), site.log.to(SLOW).paths()) == ([site.url(path, SLOW) for path in PAGES[:3]], ["/"])

    operator("host", SLOW, "--reset", "--delay", "0")
    assert "Queued 3 requests again.\n" in operator("retry").stderr
    cli.wait_until(lambda: len(site.log.to(SLOW)) == 4)
    operator.directly(lambda frontier: frontier.set_paused(True))
    cli.wait_until(lambda: crawl.stderr.count("The crawl is paused") == 2)
    result = crawl.interrupt()
    assert (result.code, "After `scrapy resume`" in result.stderr) == (0, True)
    assert result.by_url.keys() >= set(blocked)


def test_wrong_input_is_one_line(site, tmp_path):
    job = {"JOBDIR": tmp_path}
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = {"METRICS_PORT": taken.getsockname()[1]}
        results = {
            "holds no crawl": (1, cli.run("pause", settings=job)),
            "--delay takes seconds": (2, cli.run("host", "a.test", "--delay", "nan", settings=job)),
            "METRICS_PORT": (2, cli.crawl(site.url(), settings=job | port)),
            "is no host name": (2, cli.run("host", "*.a b", "--block", settings=job)),
        }
    for words, (code, result) in results.items():
        assert (result.code, words in result.stderr, result.stderr.count("\n")) == (code, True, 1), result.stderr
    assert site.log == []
