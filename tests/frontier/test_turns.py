"""Turns, locks, released leases, priorities and kept failures, on every frontier."""

import asyncio
from time import monotonic

from crawlerproj.frontier.messages import CUT, LOCK, Batch, Limits, Outcome, Result
from crawlerproj.policy.delays import HostLimits
from tests.frontier.stores import add, done, drain, entry, in_loop, names, take, take_when_due

GAP = 0.08
ONE = Limits(HostLimits(0, 0, 1))


async def turns(frontier, name="a.test", count=1, **fields):
    return (await frontier.exchange(Batch(turns={name: count}, **fields))).turns


async def failures(frontier):
    return [kept async for some in frontier.failures() for kept in some]


@in_loop
async def test_turns_and_leases_share_a_hosts_limit_and_turns_come_first(store):
    frontier = await store.start(entry("a"), entry("b"), limits=Limits(HostLimits(0, 0, 3)))
    grant = await frontier.exchange(Batch(turns={"a.test": 2}, want=10))
    assert [turn.is_turn for turn in grant.turns] == [True, True]
    assert names(grant.leases) == ["a"]
    assert not await turns(frontier)
    assert len(await turns(frontier, count=5, results=done(grant.turns[:1]))) == 1
    status = await frontier.status()
    assert (status.queued, status.in_flight, status.done) == (1, 1, 0)
    await frontier.leave()


@in_loop
async def test_a_turn_keeps_the_delay_on_both_sides(store):
    frontier = await store.start(entry("a"), entry("b"), limits=Limits(HostLimits(GAP, 0, 5)))
    first = await take(frontier)
    assert not await turns(frontier)
    sent, batch = monotonic(), Batch(sent=first, turns={"a.test": 2})
    while not (grant := await frontier.exchange(batch)).turns:
        await asyncio.sleep(grant.wait)
        batch = Batch(turns={"a.test": 2})
    assert monotonic() - sent >= GAP
    assert len(grant.turns) == 1
    sent = monotonic()
    assert names(await take_when_due(frontier, sent=grant.turns)) == ["b"]
    assert monotonic() - sent >= GAP
    await frontier.leave()


@in_loop
async def test_a_released_lease_frees_its_host_once_and_is_still_not_done(store):
    frontier = await store.start(*map(entry, "abc"), limits=ONE)
    (first,) = await take(frontier)
    assert names(await take(frontier, results=[Result(first, Outcome.RELEASED, sent=True)])) == ["b"]
    assert (await frontier.status()).in_flight == 2
    assert not await take(frontier, results=done([first]))
    assert (await frontier.status()).done == 1
    await frontier.leave()


@in_loop
async def test_a_crash_gives_back_released_leases_and_drops_turns(store):
    frontier = await store.start(entry("a"), limits=ONE)
    (first,) = await take(frontier)
    assert not first.is_repeat
    assert await turns(frontier, results=[Result(first, Outcome.RELEASED)])
    assert await turns(frontier, "b.test")
    await store.crash(frontier)
    frontier = await store.join(limits=ONE)
    (again,) = await drain(frontier)
    assert (names([again]), again.losses, again.is_repeat) == (["a"], 1, True)
    assert await turns(frontier, "b.test")
    await frontier.leave()


@in_loop
async def test_a_lock_gives_one_turn_at_a_time_with_no_delay(store):
    frontier = await store.start(limits=Limits(HostLimits(600, 600, 5)))
    held = await turns(frontier, LOCK + "door", 3)
    assert len(held) == 1
    assert not (await frontier.exchange(Batch())).is_empty
    held = await turns(frontier, LOCK + "door", 3, results=done(held, sent=True))
    assert len(held) == 1
    assert (await frontier.exchange(Batch(results=done(held)))).is_empty
    await frontier.leave()


@in_loop
async def test_a_worker_that_waits_for_a_turn_is_not_kept_out_by_another(shared):
    busy = await shared.start(*(entry(str(number)) for number in range(50)), limits=ONE)
    waiting = await shared.join(limits=ONE)
    leases = await take(busy)
    while leases:
        assert not await turns(waiting)
        leases = await take(busy, results=done(leases))
    assert await turns(waiting)
    assert (await busy.status()).queued > 25
    await asyncio.gather(busy.leave(), waiting.leave())


@in_loop
async def test_with_no_barrier_levels_only_order_and_the_first_entry_keeps_its_key(store):
    frontier = await store.join("none")
    await frontier.open_load("endless")
    assert await add(frontier, entry("low", 900), entry("high", 300), entry("mark", CUT)) == [True] * 3
    elsewhere = entry("other", 1, "b.test", key=entry("low").url)
    assert await add(frontier, entry("low", 1), elsewhere, entry("mark", 1)) == [False] * 3
    leases = await take(frontier)
    assert names(leases) == ["high", "low"]
    grant = await frontier.exchange(Batch(results=done(leases), want=1))
    assert (grant.is_empty, grant.finished, (await frontier.status()).cut) == (True, False, 0)
    await frontier.leave()


@in_loop
async def test_a_failure_is_kept_through_a_crash_and_can_be_retried_once(store):
    frontier = await store.start(entry("a", referrer="r", key="k"), entry("b", host="b.test"))
    results = [Result(lease, Outcome.FAILED, extra="why ü", tally="timeout") for lease in await take(frontier)]
    assert (await frontier.exchange(Batch(results=results, want=1))).finished
    await store.crash(frontier)
    frontier = await store.join()
    first, second = sorted(await failures(frontier), key=lambda kept: kept.entry.url)
    assert first.entry == entry("a", referrer="r", key="k", extra="why ü")
    await frontier.exchange(Batch(retries=[first, first]))
    status = await frontier.status()
    assert (status.queued, status.done, status.tallies, status.finished) == (1, 1, {"timeout": 1}, False)
    assert await failures(frontier) == [second]
    assert [(lease.entry.url, lease.is_repeat) for lease in await drain(frontier)] == [(first.entry.url, True)]
    await frontier.leave()
