"""Each host's delay, pause and concurrency, on every frontier. Only lower bounds are timed, which no load can break."""

import asyncio
import math
from time import monotonic

import pytest

from crawlerproj.frontier.messages import Batch, Limits, Note, Outcome, Result
from crawlerproj.policy.delays import Adjustment, HostLimits
from tests.frontier.stores import done, entry, in_loop, names, take, take_when_due

GAP = 0.08
SLOW = Limits(HostLimits(GAP, 0, 5))
PAGES = [entry(name) for name in "abcd"]


@in_loop
async def test_a_delay_runs_from_when_the_request_went_out(store):
    frontier = await store.start(*PAGES, limits=SLOW)
    (first,) = await take(frontier)
    assert first.has_delay
    await asyncio.sleep(1.5 * GAP)
    assert not await take(frontier)
    sent = monotonic()
    assert names(await take_when_due(frontier, sent=[first])) == ["b"]
    assert monotonic() - sent >= GAP
    await frontier.leave()


@in_loop
async def test_a_result_opens_the_limiter_and_starts_the_delay_only_if_it_was_sent(store):
    frontier = await store.start(*PAGES, limits=Limits(HostLimits(600, 0, 5)))
    second = await take(frontier, results=done(await take(frontier)))
    assert names(second) == ["b"]
    assert not await take(frontier, results=done(second, sent=True))
    await frontier.leave()


@in_loop
async def test_a_result_leaves_the_limiter_of_a_later_lease_shut(store):
    frontier = await store.start(*PAGES, limits=Limits(HostLimits(0.002, 0, 5)))
    first = await take(frontier)
    await take_when_due(frontier, sent=first)
    await frontier.exchange(Batch(results=done(first, sent=True)))
    await asyncio.sleep(0.02)
    assert not await take(frontier)
    await frontier.leave()


@in_loop
async def test_concurrency_is_kept_for_each_host(store):
    limits = Limits(HostLimits(0, 0, 2), {"b.test": HostLimits(0, 0, 3)})
    frontier = await store.start(*PAGES, *(entry(name, host="b.test") for name in "wxyz"), limits=limits)
    leases = sorted(await take(frontier), key=lambda lease: lease.entry)
    assert names(leases) == list("abwxy")
    assert not any(lease.has_delay for lease in leases)
    assert names(await take(frontier, results=done(leases[:1]))) == ["c"]
    await frontier.leave()


@in_loop
async def test_a_slow_host_holds_up_no_other(store):
    limits = Limits(HostLimits(0, 0, 9), {"a.test": HostLimits(600, 0, 9)})
    frontier = await store.start(*PAGES, entry("x", host="b.test"), entry("y", 1, "b.test"), limits=limits)
    assert names(await take(frontier, results=done(await take(frontier), sent=True))) == ["y"]
    await frontier.leave()


@in_loop
async def test_hosts_with_no_delay_take_turns(store):
    hosts = ["a.test", "www.a.test"]
    frontier = await store.start(*(entry("first", 0, host) for host in hosts), barrier="domain")
    assert len(await take(frontier)) == 2
    await frontier.exchange(Batch(entries=[entry(f"n{page}", 0, host) for host in hosts for page in range(40)]))
    leases = [lease for _ in range(3) for lease in await take(frontier, 4)]
    assert sum(lease.entry.host == hosts[0] for lease in leases) in range(4, 9)
    await frontier.leave()


@pytest.mark.parametrize(
    "change",
    [
        {"pause": GAP},
        {"adjustment": Adjustment(2, GAP, 0, math.inf)},
        {"adjustment": Adjustment(0, 0, GAP, 1)},
        {"adjustment": Adjustment(1, 600, 0, GAP)},
    ],
)
@in_loop
async def test_a_result_can_slow_its_host(store, change):
    frontier = await store.start(*PAGES)
    results, began = done(await take(frontier, 1), sent=True, **change), monotonic()
    await take_when_due(frontier, results=results)
    assert monotonic() - began >= GAP
    await frontier.leave()


@in_loop
async def test_adjustments_add_up(store):
    frontier = await store.start(*PAGES)
    results, began = done(await take(frontier, 3), sent=True, adjustment=Adjustment(1, GAP / 2, 0, 9)), monotonic()
    await take_when_due(frontier, results=results)
    assert monotonic() - began >= 1.5 * GAP
    await frontier.leave()


@in_loop
async def test_a_delay_recovers_but_not_below_the_floor(store):
    frontier = await store.start(*PAGES, limits=Limits(HostLimits(0, 600, 5)))
    faster = {"sent": True, "adjustment": Adjustment(0, 0, 0, 600)}
    (second,) = await take(frontier, 1, results=done(await take(frontier), **faster))
    assert not second.has_delay
    began, crawl_delay = monotonic(), Note("a.test", "robots", "", 60, floor=GAP)
    (third,) = await take_when_due(frontier, notes=[crawl_delay], results=done([second], **faster))
    assert third.has_delay
    assert monotonic() - began >= GAP
    await frontier.leave()


@in_loop
async def test_jitter_only_lengthens_a_gap(store):
    frontier = await store.start(*map(entry, range(8)), limits=Limits(HostLimits(0.02, 0, 1), jitter=1))
    leases = await take(frontier)
    for _ in range(7):
        began = monotonic()
        leases = await take_when_due(frontier, results=done(leases, sent=True))
        assert monotonic() - began >= 0.02
    await frontier.leave()


@pytest.mark.parametrize("crashed", [True, False])
@in_loop
async def test_the_delay_runs_from_when_a_lease_comes_back(store, crashed):
    first = await store.start(*PAGES, limits=SLOW)
    await take(first)
    await asyncio.sleep(GAP)
    began = monotonic()
    await (store.crash(first) if crashed else first.leave())
    second = await store.join(limits=SLOW)
    (lease,) = await take_when_due(second)
    assert (names([lease]), lease.losses, lease.position) == (["a"], int(crashed), 0)
    assert monotonic() - began >= GAP
    await second.leave()


@in_loop
async def test_a_retry_goes_to_the_back_with_its_extra(store):
    frontier = await store.start(*PAGES)
    (first,) = await take(frontier, 1)
    leases = await take(frontier, results=[Result(first, Outcome.AGAIN, extra="second try")])
    assert (names(leases), leases[-1].entry.extra) == (list("bcda"), "second try")
    await frontier.leave()


@in_loop
async def test_notes_expire(store):
    frontier = await store.join()
    await frontier.exchange(Batch(notes=[Note("a.test", "brief", "1", 0.01), Note("a.test", "long", "2", 86400)]))
    await asyncio.sleep(0.03)
    version, (note,) = await frontier.notes("a.test", 0)
    assert (version, note.name) == (2, "long")
    assert 86000 < note.ttl < 86400
    assert await frontier.notes("a.test", 2) == (2, [])
    assert await frontier.notes("b.test", 0) == (0, [])
    await frontier.leave()
