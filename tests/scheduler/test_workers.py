"""Several processes on one Redis make one crawl."""

import json

import pytest

from tests.support.cli import read_records
from tests.support.crew import hold
from tests.support.graphs import Graph, depths_of, requested_urls
from tests.support.site import hang, page, redirect, status, text


@pytest.mark.parametrize("crew", ["server", "cluster"], indirect=True)
def test_three_workers_give_the_crawl_of_one(site, crew):
    graph = Graph(site, 21, size=240, hosts=6)
    release = hold(site, next(url for url, depth in graph.depths().items() if depth == 2))
    arguments = (f"start={graph.start}", "scope=any", "depth=5", "crawl=three")
    workers = [crew.start(*arguments, DOWNLOAD_DELAY=0.05) for _ in range(2)]
    site.wait_for_requests(5)
    # The late one is told neither the scope, the depth nor the delay.
    del crew.settings["DOWNLOAD_DELAY"], crew.settings["AUTOTHROTTLE_ENABLED"]
    workers.append(crew.start("crawl=three"))
    crew.wait_for_workers("three", 3)
    release.set()
    assert [worker.wait().code for worker in workers] == [0, 0, 0]
    assert depths_of(crew.records) == graph.depths(5)
    assert sorted(record["url"] for record in crew.records) == requested_urls(site)
    assert sorted(request.host for request in site.log.to(path="/robots.txt")) == graph.hosts
    assert min(site.log.gaps()) >= 0.05
    assert site.log.peak_concurrency() <= 2
    assert all(read_records(file) for file in crew.files)


def test_back_off_and_cookies_hold_across_workers(site, crew):
    paths = [f"/{number}" for number in range(12)]

    def behind_gate(request):
        token = f"for{request.path[1:]}=1"
        return (
            page()
            if token in request.headers.get("cookie", "")
            else redirect(request.path, headers={"Set-Cookie": token})
        )

    site.routes |= dict.fromkeys(paths, behind_gate)
    site.routes |= {
        "/": page("/busy", *paths),
        "/busy": [status(429, {"Retry-After": "2"}), page()],
    }
    settings = {"DOWNLOAD_DELAY": 0.05, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    release = hold(site, site.url())
    workers = [crew.start(f"start={site.url()}", "crawl=gates", **settings) for _ in range(2)]
    crew.wait_for_workers("gates", 2)
    release.set()
    assert [worker.wait().code for worker in workers] == [0, 0]
    assert sorted((r["url"], r["status"]) for r in crew.records) == sorted(
        (site.url(p), 200) for p in ["/", "/busy", *paths]
    )
    assert site.log.gaps()[site.log.paths().index("/busy")] >= 2


def test_a_named_crawl_stays_finished_and_an_unnamed_one_starts_afresh(site, crew):
    site.routes["/"] = page()
    named = [crew.run(f"start={site.url()}", "crawl=once") for _ in range(2)]
    assert (named[1].code, "already finished" in named[1].stderr, len(crew.records)) == (0, True, 1)
    for _ in range(2):
        crew.run(f"start={site.url()}")
    assert len(crew.records) == 3


def test_conflicts_and_flushing_are_refused_while_others_work(site, crew):
    site.routes["/"] = hang()
    with crew.start(f"start={site.url()}", "crawl=busy"):
        site.wait_for_requests(2)
        conflict, flush = crew.start("crawl=busy", "depth=7"), crew.start("crawl=busy", SCHEDULER_FLUSH_ON_START=True)
        assert (conflict.wait().code, flush.wait().code) == (2, 2)
    assert conflict.stderr.endswith("depth is 3 there, not 7\n")
    assert "live workers" in flush.stderr


def test_without_persistence_only_a_finished_crawl_is_deleted(site, crew):
    site.routes |= {"/": page("/slow"), "/slow": [hang(), page()]}
    leaver = crew.start(f"start={site.url()}", "crawl=brief", SCHEDULER_PERSIST=False)
    site.wait_for_requests(3)
    leaver.interrupt()
    assert crew.run("crawl=brief", SCHEDULER_PERSIST=False).code == 0
    assert [record["url"] for record in crew.records] == [site.url(), site.url("/slow")]
    assert crew.redis.client().keys() == []


def test_a_worker_is_fed_by_the_list_of_start_urls(site, crew):
    site.routes |= {"/": page("/a"), "/robots.txt": text("")}
    client = crew.redis.client()
    client.rpush("links:start_urls", site.url(), "not a url")
    worker = crew.start(MAX_IDLE_TIME_BEFORE_CLOSE=2, ALLOW_PRIVATE_ADDRESSES=True)
    site.wait_for_requests(3)
    client.rpush("links:start_urls", json.dumps({"url": site.url("/late")}))
    result = worker.wait()
    assert (result.code, site.log.pages().paths()) == (0, ["/", "/a", "/late"])
    assert "1 bad rows" in result.stderr
    assert not client.exists("links:start_urls")


def test_a_start_that_never_answers_fails_every_worker(crew, refusing_port):
    assert [crew.run(f"start=http://127.0.0.1:{refusing_port}/", "crawl=dead").code for _ in range(2)] == [1, 1]


def test_a_client_class_in_the_params_is_left_alone(site, crew):
    site.routes["/"] = page()
    result = crew.run(f"start={site.url()}", REDIS_PARAMS='{"redis_cls": "redis.cluster.RedisCluster"}')
    assert (result.code, len(crew.records)) == (0, 1), result.stderr
