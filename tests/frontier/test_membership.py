"""Joining, leaving, and starting afresh."""

import asyncio

import pytest
from scrapy.settings import Settings

from crawlerproj.errors import FrontierError, InputError
from crawlerproj.frontier.messages import Batch, Definition
from crawlerproj.frontier.opening import attached
from crawlerproj.frontier.redis.frontier import RedisFrontier
from crawlerproj.frontier.redis.keys import Keys
from tests.frontier.stores import RedisStore, add, drain, entry, in_loop, names, take

DEFINITION = Definition({"scope": "host", "starts": ["é", None, 1.5]}, "domain")


async def finish(store):
    frontier = await store.start(entry("a"))
    await drain(frontier)
    await frontier.leave()


@in_loop
async def test_the_first_worker_fixes_the_definition(store):
    nobody = store.handle()
    assert await nobody.join(None) is None
    await nobody.leave()
    first = store.handle()
    assert (await first.join(DEFINITION)).created
    await first.share_settings({"DOWNLOAD_DELAY": 2.5})
    await first.leave()
    for offer in (None, Definition({}, "crawl")):
        later = store.handle()
        joined = await later.join(offer)
        assert (joined.definition, joined.created, joined.finished, joined.other_workers) == (
            DEFINITION,
            False,
            False,
            0,
        )
        assert joined.settings == {"DOWNLOAD_DELAY": 2.5}
        await later.leave()


@in_loop
async def test_a_finished_crawl_stays_finished(store):
    await finish(store)
    frontier = store.handle()
    assert (await frontier.join(DEFINITION)).finished
    await frontier.leave()


@pytest.mark.parametrize("finished_before", [False, True])
@in_loop
async def test_workers_that_start_at_once_share_one_new_crawl(shared, finished_before):
    if finished_before:
        await finish(shared)
    workers = [shared.handle(named=False) for _ in range(6)]
    joined = await asyncio.gather(*(worker.join(DEFINITION) for worker in workers))
    assert sum(membership.created for membership in joined) == 1
    assert not any(membership.finished for membership in joined)
    assert sorted([await add(worker, entry("a")) for worker in workers]) == [[False]] * 5 + [[True]]
    assert (await workers[0].status()).workers == 6
    assert sum(key.endswith(b":state") for keys in shared.keys_by_node() for key in keys) == len(shared.nodes)
    await asyncio.gather(*(worker.leave() for worker in workers))


@in_loop
async def test_an_unnamed_crawl_is_not_wiped_under_a_worker_that_is_just_leaving(shared):
    first = await shared.start(entry("a"), FRONTIER_LEASE_SECONDS=30)
    await drain(first)
    await (await shared.join(FRONTIER_LEASE_SECONDS=600)).leave()
    late = shared.handle(named=False)
    joined = await late.join(DEFINITION)
    assert (joined.finished, joined.other_workers) == (True, 1)
    assert (await first.status()).done == 1
    await asyncio.gather(first.leave(), late.leave())


@in_loop
async def test_a_flush_is_refused_while_workers_live(shared):
    first = await shared.start(entry("a"))
    flusher = shared.handle(SCHEDULER_FLUSH_ON_START="1")
    with pytest.raises(InputError, match="live workers"):
        await flusher.join(DEFINITION)
    assert (await first.status()).queued == 1
    await shared.crash(first)
    assert (await flusher.join(DEFINITION)).created
    assert (await flusher.status()).queued == 0
    await flusher.leave()


@in_loop
async def test_a_flush_that_nothing_would_follow_is_refused(shared_server):
    store = RedisStore(shared_server)
    await finish(store)
    flusher = store.handle(SCHEDULER_FLUSH_ON_START=True)
    with pytest.raises(InputError, match="left with no URLs"):
        await flusher.join(None)
    await flusher.leave()
    later = store.handle()
    assert (await later.join(None)).finished
    await later.leave()


@in_loop
async def test_a_slow_redis_still_hears_that_a_worker_has_left(shared_server):
    store = RedisStore(shared_server, SCHEDULER_PERSIST=False)
    frontier = await store.start(entry("a"))
    await drain(frontier)
    with shared_server.client() as client:
        client.client_pause(700)
    await frontier.leave()
    assert store.keys_by_node() == [[]]


@in_loop
async def test_the_rate_is_zero_once_nobody_works(shared_server):
    frontier = await RedisStore(shared_server).start(entry("a"))
    await drain(frontier)
    assert (await frontier.status()).rate > 0
    await frontier.leave()
    async with attached(Settings({"REDIS_URL": shared_server.url}), frontier._crawl.name) as (controls, _):
        status = await controls.status()
    assert (status.done, status.rate) == (1, 0)


@in_loop
async def test_without_persistence_the_last_worker_deletes_a_finished_crawl_and_no_other(shared):
    shared.settings["SCHEDULER_PERSIST"] = "False"
    quitter = await shared.start(entry("a"), entry("b", host="b.test"))
    await take(quitter)
    await quitter.leave()
    workers = [await shared.join() for _ in range(3)]
    assert sorted(names(await drain(workers[0]))) == ["a", "b"]
    await workers[0].leave()
    for worker in workers[1:]:
        assert (await worker.exchange(Batch(want=1))).finished
    await asyncio.gather(*(worker.leave() for worker in workers[1:]))
    assert not any(shared.keys_by_node())


@in_loop
async def test_a_loader_is_no_worker(shared):
    loader = shared.handle(loader=True)
    await loader.join(DEFINITION)
    assert await add(loader, entry("a")) == [True]
    worker = shared.handle()
    assert (await worker.join(None)).other_workers == 0
    assert (await worker.status()).workers == 1
    await asyncio.gather(loader.leave(), worker.leave())


@in_loop
async def test_crawls_of_any_names_do_not_mix(shared):
    crawls = ["n", "n*", "n/1", "{n}", "n}:charter", "n%2F1", "[n]?", "n\\", "ñ n\n"]
    for name in crawls:
        frontier = await RedisStore(shared.server, name).start(entry("same"), entry(len(name), host="b.test"))
        assert (await frontier.status()).queued == 2
        await frontier.leave()
    keys = [key for name in crawls for on_node in RedisStore(shared.server, name).keys_by_node() for key in on_node]
    assert len(keys) == len(set(keys))


@in_loop
async def test_another_format_is_refused(shared_server):
    store = RedisStore(shared_server)
    await finish(store)
    with shared_server.client() as client:
        client.hset(Keys(store.name).manifest, "format", 3)
    frontier = store.handle(named=False)
    with pytest.raises(FrontierError, match="stored in format 3, and this version reads formats up to 2"):
        await frontier.join(DEFINITION)
    await frontier.leave()


@pytest.mark.parametrize("shards", [0, 6])
@in_loop
async def test_shards_and_hosts_are_spread_evenly_over_a_cluster(shared_cluster, shards):
    store = RedisStore(shared_cluster, FRONTIER_SHARDS=shards)
    frontier = await store.start(*(entry("a", host=f"site{number}.test") for number in range(600)))
    for node, keys in zip(store.nodes, store.keys_by_node(), strict=True):
        assert sum(key.endswith(b":state") for key in keys) == max(1, shards // 3)
        with node.client() as client:
            assert 150 < sum(client.hlen(key) for key in keys if key.endswith(b":hosts")) < 250
    await frontier.leave()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("FRONTIER_LEASE_SECONDS", "soon"),
        ("FRONTIER_LEASE_SECONDS", "0"),
        ("FRONTIER_SHARDS", "1.5"),
        ("SCHEDULER_PERSIST", "maybe"),
        ("REDIS_URL", "http://:hunter2@127.0.0.1"),
        ("REDIS_URL", "redis://:hunter2/x@127.0.0.1"),
        ("REDIS_PORT", "abc"),
        ("REDIS_PARAMS", "{hunter2"),
        ("REDIS_PARAMS", "[1]"),
        ("REDIS_PARAMS", {"socket_timeout": "soon"}),
        ("REDIS_PARAMS", {"socket_timeout": 0}),
        ("REDIS_PARAMS", {"colour": "hunter2"}),
    ],
)
def test_a_bad_setting_is_named_and_no_password_is_shown(name, value):
    with pytest.raises(InputError, match=name) as caught:
        RedisFrontier(Settings({name: value}), "crawl")
    assert "hunter2" not in str(caught.value)
