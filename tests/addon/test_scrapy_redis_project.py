"""A scrapy-redis project, whose settings name scrapy-redis's own classes."""

import json

import pytest

from tests.support.cli import wait_until


@pytest.fixture
def theirs(redis):
    return {
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "ITEM_PIPELINES": json.dumps({"scrapy_redis.pipelines.RedisPipeline": 1}),
        "REDIS_URL": redis.url,
        "MAX_IDLE_TIME_BEFORE_CLOSE": 1,
    }


@pytest.mark.parametrize(
    ("spider", "key", "count"), [("pages", None, 30), ("listed", "listed", 3), ("listed_catalogue", "catalogue", 30)]
)
def test_the_items_are_the_same(project, site, redis, theirs, spider, key, count):
    post = {"url": site.url("/echo/form"), "method": "POST", "meta": {"job": 7}, "a": "1"}
    entries = {
        "listed": [site.url("/echo/1"), json.dumps({"url": site.url("/echo/2"), "meta": {"job": 2}}), json.dumps(post)],
        "catalogue": [site.url("/list/0")],
    }
    client, outcomes = redis.client(), []
    for module in ("stock", "settings"):
        client.flushall()
        if key:
            client.rpush(f"shop:{key}", *entries[key])
        outcomes.append((*project.outcome(spider, module=module, **theirs), client.llen(f"{spider}:items")))
        assert not client.exists(f"shop:{key}")
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][2] == count


def test_entries_that_come_later_are_shared_and_none_is_lost_to_a_kill(project, site, redis, theirs):
    settings = theirs | {"MAX_IDLE_TIME_BEFORE_CLOSE": 0, "FRONTIER_LEASE_SECONDS": 2, "DOWNLOAD_DELAY": 0.02}
    workers = [project.start("listed", **settings) for _ in range(2)]
    project.wait_for_workers(redis, "listed", 2)
    paths = {f"/slow/{number}" for number in range(60)}
    redis.client().rpush("shop:listed", *map(site.url, paths))
    site.wait_for_requests(10)
    workers[0].kill()
    wait_until(lambda: {item["path"] for item in project.items} == paths)
    assert min(site.log.gaps()) >= 0.02
    assert workers[1].interrupt().code == 0


def test_with_scheduler_persist_what_was_seen_stays_seen(project, site, theirs):
    for _ in range(2):
        site.clear_log()
        assert project.run("pages", SCHEDULER_PERSIST=True, **theirs).code == 0
    assert (site.log.paths(), len(project.items)) == (["/"], 30)


def test_a_queue_that_scrapy_redis_left_is_named(project, redis, theirs):
    assert project.run("pages", module="stock", SCHEDULER_PERSIST=True, CLOSESPIDER_PAGECOUNT=2, **theirs).code == 0
    assert "pages:dupefilter" in project.run("pages", SCHEDULER_PERSIST=True, **theirs).stderr
    assert redis.client().exists("pages:dupefilter")
