"""Kills, pauses and restarts. CRASH_SCHEDULES=20 runs that many seeded schedules in place of a few."""

import os
import random
import signal
import time

import pytest

from tests.support.cli import crawl, parse_records, start_crawl, wait_until
from tests.support.crew import hold
from tests.support.graphs import Graph, depths_of
from tests.support.redis_server import RedisServer
from tests.support.site import page

LEASE = 2
DELAY = 0.04
SCHEDULES = int(os.environ.get("CRASH_SCHEDULES", 0))
CASES = [(kind, seed) for kind in ("server", "cluster") for seed in range(SCHEDULES)]


@pytest.mark.parametrize(("crew", "seed"), CASES or [("server", 0), ("server", 1), ("cluster", 2)], indirect=["crew"])
def test_no_record_goes_missing(site, crew, seed):
    rng = random.Random(seed)
    graph = Graph(site, 100 + seed, size=400, hosts=5)
    arguments = (f"start={graph.start}", "scope=any", "depth=30", "crawl=rough")
    settings = {"FRONTIER_LEASE_SECONDS": LEASE, "DOWNLOAD_DELAY": DELAY}
    depths = graph.depths()
    begin, end = (
        hold(site, graph.start),
        hold(site, max(graph.links.keys() & depths, key=lambda url: (depths[url], url))),
    )
    workers = [crew.start(*arguments, **settings) for _ in range(3)]
    # A worker that meets no Redis at its start rightly gives up, so the trouble waits until all have joined.
    crew.wait_for_workers("rough", 3)
    begin.set()
    site.wait_for_requests(rng.randint(20, 100))

    def kill():
        workers.pop(rng.randrange(len(workers))).kill()

    def pause():
        sleeper = rng.choice(workers)
        sleeper.send_signal(signal.SIGSTOP)
        time.sleep(LEASE * 1.5)
        sleeper.send_signal(signal.SIGCONT)

    def restart():
        node = rng.choice(getattr(crew.redis, "nodes", [crew.redis]))
        node.kill()
        time.sleep(rng.choice([0, 0.5, LEASE * 1.2]))
        node.start()

    for event in rng.sample([kill, pause, restart], 3):
        time.sleep(rng.random() * 0.4)
        event()
    end.set()
    results = [worker.wait() for worker in workers]
    assert [result.code for result in results] == [0, 0], [result.stderr for result in results]
    # The killed worker may have left half a line.
    records = [record for file in crew.files for record in parse_records(file.read_text().rpartition("\n")[0])]
    assert depths_of(records) == depths
    assert {record["error"] for record in records} <= {None, "http", "redirect_loop"}
    assert len(site.log.pages()) <= len(depths) + 60
    assert min(site.log.gaps()) >= DELAY


@pytest.fixture
def endless_site(serve):
    return serve(
        lambda request: page(f"/{int(request.path[1:]) + 1}", delay=0.05) if request.path[1:].isdigit() else None
    )


def test_redis_that_comes_back_empty_is_an_error(endless_site):
    with RedisServer() as redis:
        worker = start_crawl(endless_site.url("/0"), "-a", "depth=0", settings={"REDIS_URL": redis.url})
        endless_site.wait_for_requests(5)
        redis.kill()
        wait_until(lambda: "Redis" in worker.stderr)
        redis.start()
        result = worker.wait()
    assert (result.code, "Finished" in result.stderr) == (1, False)
    assert result.stderr.splitlines()[-1].startswith("error: ")


def test_ctrl_c_works_while_redis_is_away(endless_site, crew):
    worker = crew.start(f"start={endless_site.url('/0')}", "depth=0")
    endless_site.wait_for_requests(5)
    crew.redis.kill()
    wait_until(lambda: "Redis" in worker.stderr)
    result = worker.interrupt()
    assert "Stopped" in result.stderr
    assert "Traceback" not in result.stderr


def test_redis_that_runs_out_of_memory_is_an_error(endless_site, crew):
    worker = crew.start(f"start={endless_site.url('/0')}", "depth=0")
    endless_site.wait_for_requests(5)
    crew.redis.client().config_set("maxmemory", 1)
    result = worker.wait()
    assert (result.code, "memory" in result.stderr.splitlines()[-1]) == (1, True)


def test_redis_that_is_unreachable_or_evicts_is_refused_in_one_line(site, refusing_port):
    with RedisServer(maxmemory="100mb", maxmemory_policy="allkeys-lru") as evicting:
        for url, cause in [(f"redis://:secret@127.0.0.1:{refusing_port}", "reach"), (evicting.url, "allkeys-lru")]:
            result = crawl(site.url(), settings={"REDIS_URL": url})
            (line,) = result.stderr.splitlines()
            assert (result.code, cause in line, "secret" in line) == (1, True, False)
    assert site.log == []
