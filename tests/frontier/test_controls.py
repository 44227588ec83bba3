"""What a command sees of a crawl and changes in it, beside a worker that has joined."""

import asyncio

import pytest

from crawlerproj.errors import FrontierError
from crawlerproj.frontier.messages import (
    PREREQUISITE,
    SLOT,
    Batch,
    Entry,
    HostControl,
    Limits,
    Note,
    Outcome,
    Result,
)
from crawlerproj.frontier.redis.keys import Keys
from crawlerproj.policy.delays import Adjustment, HostLimits
from crawlerproj.worker.waiting import reason_for
from tests.frontier.stores import SPREAD, RedisStore, add, done, drain, entry, in_loop, names, take, take_when_due

SLOW = Limits(HostLimits(100, 100, 1))
BLOCK = HostControl(is_blocked=True)


@in_loop
async def test_a_pause_holds_through_a_crash_and_leaves_turns(store):
    worker, command = await store.start(*SPREAD), await store.attach()
    leases = await take(worker, 3)
    await command.set_paused(True)
    grant = await worker.exchange(Batch(results=done(leases), want=100, turns={"a.test": 1}))
    assert (grant.paused, grant.leases, grant.finished, len(grant.turns)) == (True, [], False, 1)
    await store.crash(worker)
    status = await command.status()
    assert (status.paused, status.workers, status.done, status.queued) == (True, 0, 3, 9)

    worker = await store.join()
    assert await take(worker) == []
    await worker.count_workers(3)
    await command.set_paused(False)
    assert len(await drain(worker)) == 9
    status = await command.status()
    assert (status.paused, status.workers, status.finished, status.rate > 0) == (False, 3, True, True)
    await worker.leave()
    await command.leave()


@in_loop
async def test_a_control_comes_before_limits_and_adjustments_but_not_the_floor(store):
    worker, command = await store.start(*map(entry, "abcdef"), limits=SLOW), await store.attach()
    slower = Adjustment(1, 0, 200, 200)
    assert await take(worker, results=done(await take(worker), sent=True, adjustment=slower)) == []
    assert await command.set_control("a.test", HostControl(0, 2))
    assert not await command.set_control("other.test", HostControl(5))
    assert names(leases := await take(worker)) == ["b", "c"]
    assert await command.controls() == {"a.test": HostControl(0, 2), "other.test": HostControl(5)}

    await command.set_control("a.test", HostControl())
    assert await take(worker, results=done(leases, sent=True)) == []
    await command.set_control("a.test", HostControl(0))
    assert await take(worker, notes=[Note("a.test", "robots", "", 60, floor=50)]) == []
    (wait,) = await command.backlogs(5)
    assert (wait.gap, wait.floor, wait.queued, 40 < wait.seconds < 51) == (50, 50, 3, True)
    await worker.leave()
    await command.leave()


@in_loop
async def test_a_blocked_host_waits_only_for_its_barrier(store):
    worker, command = await store.start(entry("a"), entry("b"), entry("c", 1), limits=SLOW), await store.attach()
    (lease,) = await take(worker)
    awaits = ("robots", entry("robots", PREREQUISITE))
    assert await take(worker, results=[Result(lease, Outcome.RETURNED, True, pause=100, awaits=awaits)]) == []
    await command.set_control("a.test", BLOCK)
    grant = await worker.exchange(Batch(want=100, turns={"a.test": 1}))
    assert names(grant.leases) == ["robots", "a", "b"]
    assert {(lease.is_blocked, lease.has_delay) for lease in grant.leases + grant.turns} == {(True, False)}

    await command.set_control("a.test", HostControl(0))
    results = done(grant.leases + grant.turns)
    assert await take(worker, results=results, notes=[Note("a.test", "robots", "", 0)]) == [], "its pause is back"
    await worker.leave()
    await command.leave()


@in_loop
async def test_a_blocked_host_leaves_the_line_of_its_slot(store):
    hosts, slot = ["a.shop.test", "b.shop.test"], SLOT + "shop.test"
    worker = await store.start(*(entry(name, host=host) for host in hosts for name in "12"), throttle_by="domain")
    command = await store.attach()
    await command.set_control(slot, HostControl(100))
    returned = [Result(lease, Outcome.RETURNED, slot=slot) for lease in await take(worker)]
    (lease,) = await take_when_due(worker, results=returned)
    assert await take(worker, results=done([lease], sent=True)) == []
    assert {(wait.slot, wait.gap) for wait in await command.backlogs(5)} == {(slot, 100)}

    await command.set_control(lease.entry.host, BLOCK)
    (blocked,) = await take(worker)
    assert (blocked.entry.host, blocked.is_blocked, blocked.slot) == (lease.entry.host, True, "")
    await command.set_control(slot, HostControl())
    await worker.exchange(Batch(results=done([blocked])))
    assert [(each.is_blocked, each.slot) for each in await drain(worker)] == [(False, slot)] * 2
    await worker.leave()
    await command.leave()


@in_loop
async def test_backlogs_come_largest_first_from_among_many_hosts(store):
    worker = await store.start(entry("start"), *(entry(number, 1) for number in range(40)))
    (lease,) = await take(worker)
    await add(worker, *(Entry(f"https://h{number}.test/", f"h{number}.test", 0) for number in range(5000)))
    await add(worker, *(entry(number, host=f"{size}.test") for size in (5, 41, 6) for number in range(size)))
    command = await store.attach()
    assert [(wait.name, wait.queued, wait.in_flight, wait.held_by) for wait in await command.backlogs(4)] == [
        ("41.test", 41, 0, None),
        ("a.test", 40, 1, "barrier"),
        ("6.test", 6, 0, None),
        ("5.test", 5, 0, None),
    ]
    await worker.exchange(Batch(results=done([lease])))
    assert (await command.backlogs(2))[1].held_by is None
    await worker.leave()
    await command.leave()


@in_loop
async def test_a_running_worker_gets_what_a_command_retries(store):
    worker, command = await store.start(entry("a"), entry("b", 1), entry("c", 2)), await store.attach()
    (lease,) = await take(worker)
    (deeper,) = await take_when_due(worker, results=[Result(lease, Outcome.FAILED, extra="why", tally="timeout")])
    assert (await command.status()).kept == 1
    await command.exchange(Batch(retries=[kept async for some in command.failures() for kept in some]))
    await command.leave()
    await worker.exchange(Batch(results=done([deeper])))
    assert [(each.entry.url[-1], each.position) for each in await drain(worker)] == [("a", 1), ("c", 2)]
    status = await worker.status()
    assert (status.done, status.kept, status.in_flight, status.tallies) == (3, 0, 0, {})
    await worker.leave()


@in_loop
async def test_a_host_that_is_due_waits_for_a_worker_and_not_for_its_delay(store):
    worker = await store.start(entry("a"), entry("b"), limits=Limits(HostLimits(0.01, 0.01, 1)))
    await worker.exchange(Batch(results=done(await take(worker), sent=True)))
    await asyncio.sleep(0.1)
    command = await store.attach()
    (wait,) = await command.backlogs(1)
    assert (wait.gap, await reason_for(command, wait)) == (0.01, "a worker with room for it")
    await worker.leave()
    await command.leave()


@in_loop
async def test_workers_of_format_1_are_not_said_to_be_steered(shared_server):
    worker = await (store := RedisStore(shared_server)).start(entry("a"))
    with shared_server.client() as client:
        client.hset(Keys(store.name).manifest, "format", 1)
    command = await store.attach()
    for change in (command.set_paused(True), command.set_control("a.test", BLOCK)):
        with pytest.raises(FrontierError, match="earlier release"):
            await change
    await worker.leave()
    await command.set_paused(True)
    await command.leave()
