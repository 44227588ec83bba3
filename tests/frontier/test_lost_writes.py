"""What a worker does when Redis comes back with less than it had."""

import asyncio
from time import monotonic

import pytest

from crawlerproj.errors import FrontierError
from crawlerproj.frontier.messages import Batch, Limits
from crawlerproj.frontier.redis import shard
from crawlerproj.policy.delays import HostLimits
from tests.frontier.stores import SPREAD, RedisStore, add, done, drain, entry, in_loop, names, take, take_when_due


def snapshot(store, index=0):
    """Return a function that puts one node's part of the crawl back as it is now."""
    with store.nodes[index].client() as client:
        dumps = {key: client.dump(key) for key in store.keys_by_node()[index]}

    def restore():
        store.erase(index)
        with store.nodes[index].client() as client:
            for key, dump in dumps.items():
                client.restore(key, 0, dump)

    return restore


@in_loop
async def test_lost_writes_turn_the_crawl_back_and_void_the_leases(shared_server):
    store = RedisStore(shared_server)
    frontier = await store.start(entry("a"))
    first = await take(frontier)
    restore = snapshot(store)
    second = await take(frontier, entries=[entry("b", 1)], results=done(first))
    restore()
    assert (await frontier.exchange(Batch(want=9))).rewound
    again = await take(frontier)
    assert names(again) == ["a"]
    assert again[0].token not in {lease.token for lease in first + second}
    await frontier.exchange(Batch(results=done(first + second)))
    assert (await frontier.status()).done == 0
    await frontier.leave()


@in_loop
async def test_a_page_is_not_done_if_its_links_were_lost(shared_server):
    store = RedisStore(shared_server)
    frontier = await store.start(entry("page"))
    page = await take(frontier)
    restore = snapshot(store)
    await add(frontier, entry("link", 1))
    restore()
    assert (await frontier.exchange(Batch(results=done(page)))).rewound
    assert names(await drain(frontier)) == ["page"]
    await frontier.leave()


@in_loop
async def test_seeds_that_redis_lost_are_loaded_again(shared):
    loader = await shared.join()
    restores = [snapshot(shared, index) for index in range(len(shared.nodes))]
    await loader.open_load("list")
    await add(loader, *SPREAD)
    for restore in restores:
        restore()
    await loader.close_load("list")
    await loader.leave()
    worker = await shared.join()
    assert sorted(lease.entry for lease in await drain(worker)) == sorted(SPREAD)
    await worker.leave()


@pytest.mark.parametrize("journal_seconds", [60, 0])
@in_loop
async def test_links_that_one_node_lost_come_again_or_are_an_error(shared_cluster, monkeypatch, journal_seconds):
    monkeypatch.setattr(shard, "JOURNAL_SECONDS", journal_seconds)
    store = RedisStore(shared_cluster)
    frontier = await store.start(entry("page"))
    page = await take(frontier)
    elsewhere = next(i for i, keys in enumerate(store.keys_by_node()) if not any(b":leases" in key for key in keys))
    restore = snapshot(store, elsewhere)
    await frontier.exchange(Batch(entries=SPREAD, results=done(page)))
    await add(frontier, *SPREAD)
    restore()
    if journal_seconds:
        assert sorted(lease.entry for lease in await drain(frontier)) == sorted(SPREAD)
    else:
        with pytest.raises(FrontierError, match="lost more writes than can be made again"):
            await drain(frontier)
    await frontier.leave()


@pytest.mark.parametrize("requests_kept", [0, 1])
@in_loop
async def test_a_host_keeps_its_delay_after_a_request_that_redis_forgot(shared_server, requests_kept):
    store, delay = RedisStore(shared_server), 0.3
    frontier = await store.start(entry("a"), entry("b"), limits=Limits(HostLimits(delay, 0, 1)))
    if requests_kept:
        await frontier.exchange(Batch(results=done(await take(frontier), sent=True)))
        await asyncio.sleep(delay)
    restore = snapshot(store)
    forgotten = await take_when_due(frontier)
    sent_at = monotonic()
    await frontier.exchange(Batch(results=done(forgotten, sent=True)))
    restore()
    assert names(await take_when_due(frontier)) == names(forgotten)
    assert monotonic() - sent_at >= delay
    await frontier.leave()
