"""`--workers`, from the command line, with the server's log as the truth."""

import json
import os
import signal
from pathlib import Path

from tests.support.cli import ROOT, read_records, run, start, wait_until
from tests.support.graphs import Graph, depths_of, requested_urls
from tests.support.ports import free_port
from tests.support.processes import children, has_ended
from tests.support.site import hang, page

SHOP = Path(__file__).with_name("shop.py")
TWO = ("--workers", 2)
DELAY = 0.04


def test_a_crawl_is_exact_and_polite_and_loses_nothing_when_a_worker_is_killed(site, frontier, tmp_path):
    graph = Graph(site, seed=1, size=200)
    settings = frontier | {"DOWNLOAD_DELAY": DELAY, "AUTOTHROTTLE_ENABLED": 0, "RETRY_TIME": 1}
    settings["METRICS_PORT"] = free_port()  # A child that listened too would fail the crawl.
    output = tmp_path / "records.jsonl"
    with start("crawl", graph.start, "--scope=any", "--depth=20", *TWO, "-O", output, settings=settings) as process:
        site.wait_for_requests(40)
        os.kill(min(children(process.pid)), signal.SIGKILL)
        # Far less than FRONTIER_LEASE_SECONDS.
        result = process.wait(45)
    expected = graph.depths(20)
    assert result.code == 0, result.stderr
    assert depths_of(read_records(output)) == expected
    assert min(site.log.gaps()) >= DELAY
    assert site.log.peak_concurrency() <= 2
    assert len(site.log.to(path="/robots.txt")) <= len(graph.hosts) + 1
    for line in ("killed by signal 9", "unknown setting 'RETRY_TIME'", f" s: {len(expected)} URLs on 4 hosts"):
        assert result.stderr.count(line) == 1, result.stderr


def test_seeds_from_stdin_give_one_json_document_and_one_summary(site, tmp_path):
    graph = Graph(site, seed=2, slowest=0)
    settings = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": 0, "ALLOW_PRIVATE_ADDRESSES": 1}
    # A link to another seed's host counts as outside the scope only until that host is reached, so this denies some.
    command, seeds = ("crawl", "--seeds=-", "--depth=2", "--scope=any", "--deny=[379]$"), "\n".join(graph.urls[:4])
    result = run(*command, *TWO, "-O", output := tmp_path / "records.json", stdin=seeds, settings=settings)
    assert result.code == 0, result.stderr
    records = json.loads(output.read_text())
    assert sorted(record["url"] for record in records) == requested_urls(site)
    alone = run(*command, stdin=seeds, settings=settings)
    assert depths_of(records) == depths_of(alone.records)
    assert "matching -a deny" in result.stderr
    assert result.stderr.partition(" s: ")[2] == alone.stderr.partition(" s: ")[2]


def test_no_worker_outlives_ctrl_c_or_a_killed_parent_and_the_crawl_resumes(site, tmp_path):
    site.routes |= {"/": page("/a", "/b"), "/a": [hang(), hang(), page()], "/b": page()}
    command = ("crawl", site.url(), *TWO, "-o", output := tmp_path / "records.jsonl", "-s", f"JOBDIR={tmp_path}")
    for count, number in enumerate((signal.SIGINT, signal.SIGKILL), 1):
        with start(*command) as process:
            wait_until(lambda count=count: len(site.log.to(path="/a")) == count)
            workers = children(process.pid)
            process.send_signal(number)
            result = process.wait(20)
        assert len(workers) == 2
        wait_until(lambda workers=workers: all(map(has_ended, workers)), timeout=5)
        assert result.stderr.count("Stopped after") == (number == signal.SIGINT), result.stderr
    assert run(*command[:2], *command[4:]).code == 0
    assert {record["url"] for record in read_records(output)} == {site.url(path) for path in ("/", "/a", "/b")}


def test_a_plain_spiders_pipelines_run_once_and_a_dead_workers_requests_are_repeated(site, tmp_path):
    titles = ["deadly", "faulty", *(f"tea {number % 20}" for number in range(60))]
    paths = (f"/{number}" for number in range(len(titles)))
    site.routes["/"] = page(*paths, title="index", headers={"Set-Cookie": "a=1"})
    site.routes |= {f"/{number}": page(title=title, delay=0.05) for number, title in enumerate(titles)}
    settings = {"DOWNLOAD_DELAY": 0, "LOG_FILE": "log", "LOG_FILE_APPEND": False}
    env = {"SCRAPY_SETTINGS_MODULE": "crawlerproj.settings", "PYTHONPATH": ROOT}
    result = run("runspider", SHOP, "-a", f"url={site.url()}", *TWO, cwd=tmp_path, env=env, settings=settings)
    assert result.code == 0, result.stderr
    expected = sorted({*titles, "index"} - {"faulty"})
    assert json.loads((tmp_path / "titles.json").read_text()) == expected
    (pipeline_pid,) = {item["pipeline_pid"] for item in result.records}
    assert pipeline_pid not in {item["pid"] for item in result.records}
    assert len(site.log.to(path="/0")) == 2
    assert "63 URLs on 1 host, 1 error" in result.stderr
    assert len(site.log.to(path="/robots.txt")) == 1
    assert {request.headers.get("cookie") for request in site.log[2:]} == {"a=1"}
    log = (tmp_path / "log").read_text()
    assert "KeyError: 'price'" in log
    assert log.count("each process runs the spider's") == 1
    assert log.count("Dumping Scrapy stats") == 1


def test_a_limit_counts_for_all_workers_together(site):
    site.routes = lambda request: page(*(f"/{number}" for number in range(500)), delay=0.02)
    result = run("crawl", site.url(), *TWO, settings={"CLOSESPIDER_PAGECOUNT": 100})
    assert result.code == 0, result.stderr
    assert 95 <= len(result.by_url) == len(site.log.pages()) < 130
    assert "Still queued" in result.stderr


def test_an_output_that_fails_stops_all_with_one_error(site):
    site.routes = lambda request: page(f"{request.path}x")
    result = run("crawl", site.url(), "--depth=0", *TWO, "-o", "/dev/full:jsonlines")
    assert (result.code, result.stderr.count("error:")) == (1, 1), result.stderr
    assert "No space left" in result.stderr
    assert len(site.log.pages()) < 10


def test_a_wrong_number_is_refused(site):
    result = run("crawl", site.url(), "--workers", 0)
    assert (result.code, site.log) == (2, [])
    assert "workers must be a whole number from 1 to" in result.stderr
