"""Several workers on one crawl."""

import asyncio
import random
from collections import Counter, deque

import pytest

from crawlerproj.frontier.messages import Batch, Limits, Note
from crawlerproj.policy.delays import HostLimits
from tests.frontier.stores import RedisStore, add, done, drain, entry, in_loop, names, take, take_when_due


@in_loop
async def test_a_worker_taken_for_dead_cannot_touch_what_passed_to_another(shared):
    entries = [entry(number, host=f"h{number}.test") for number in range(6)]
    paused = await shared.start(*entries, limits=Limits(HostLimits(0, 0, 1)))
    void = await take(paused)
    shared.expire(paused)
    heir = await shared.join()
    inherited = await take(heir)
    assert sorted((lease.entry, lease.losses) for lease in inherited) == [(entry, 1) for entry in entries]

    grant = await paused.exchange(Batch(entries=[entry("link")], sent=void, results=done(void), want=9))
    assert (grant.rewound, grant.admitted, grant.leases) == (True, [True], [])
    assert not (await paused.exchange(Batch())).rewound
    await paused.leave()
    status = await heir.status()
    assert (status.in_flight, status.done, status.queued) == (6, 0, 1)
    await heir.leave()


@in_loop
async def test_leases_last_while_their_worker_calls_and_no_longer(shared):
    first = await shared.start(entry("a"), FRONTIER_LEASE_SECONDS=1.5)
    second = await shared.join()
    await take(first)
    for _ in range(17):
        await asyncio.sleep(0.1)
        assert not (await first.exchange(Batch())).rewound
        assert not await take(second)
    assert [lease.losses for lease in await take_when_due(second)] == [1]
    await asyncio.gather(first.leave(), second.leave())


@pytest.mark.parametrize("hosts", [1, 8])
@in_loop
async def test_a_late_worker_gets_its_share_where_the_hosts_allow_little(shared, hosts):
    limits, served = Limits(HostLimits(0, 0, 1)), Counter()
    entries = [entry(page, host=f"h{host}.test") for page in range(600) for host in range(hosts)]
    early = await shared.start(*entries, limits=limits)
    late = await shared.join(limits=limits)
    held = {early: await take(early), late: []}
    while served[late] < 20 * hosts:
        # Each asks for more in the very call that frees a host.
        for worker in held:
            held[worker] = await take(worker, results=done(held[worker]))
            served[worker] += len(held[worker])
        assert served[early] < 500 * hosts
        await asyncio.sleep(0.002)
    await asyncio.gather(early.leave(), late.leave())


def shortest_paths(links):
    depths, queue = {0: 0}, deque([0])
    while queue:
        for target in links[page := queue.popleft()]:
            if target not in depths:
                depths[target] = depths[page] + 1
                queue.append(target)
    return depths


@pytest.mark.parametrize("seed", range(2))
@in_loop
async def test_racing_workers_find_shortest_paths_and_none_ends_early(shared, seed):
    rng = random.Random(seed)
    # Thin, so that the crawl often hangs by one page whose link leads to another shard.
    links = [[min(149, page + rng.randint(1, 6)) for _ in range(rng.choice([1, 2, 2]))] for page in range(150)]
    depths, expected = {}, shortest_paths(links)

    def page_entry(page, level):
        return entry(page, level, f"h{page % 11}.test")

    async def work(frontier):
        batch = Batch(want=2)
        while not (grant := await frontier.exchange(batch)).finished:
            batch = Batch(results=done(grant.leases), want=2)
            for name, lease in zip(names(grant.leases), grant.leases, strict=True):
                assert int(name) not in depths
                depths[int(name)] = lease.entry.level
                batch.entries += [page_entry(target, lease.entry.level + 1) for target in links[int(name)]]
            await asyncio.sleep(rng.random() / 500)
        assert depths == expected
        await frontier.leave()

    first = await shared.start(page_entry(0, 0), barrier="crawl")
    await asyncio.gather(*map(work, [first, await shared.join(), await shared.join()]))


@in_loop
async def test_work_that_moves_between_two_readings_does_not_end_the_crawl(shared_cluster):
    store = RedisStore(shared_cluster)
    holder, watcher = await store.start(), await store.join()
    by_shard = {watcher._exchanger.shard_number(f"h{number}.test"): f"h{number}.test" for number in range(30)}
    page = await take(holder, entries=[entry("page", host=by_shard[2])])
    early, late = watcher._exchanger.shards[1:]
    read_early, call_early, call_late = asyncio.Event(), early.call, late.call

    async def signal_after(*args, **options):
        reply = await call_early(*args, **options)
        read_early.set()
        return reply

    async def finish_the_page_before(*args, **options):
        late.call = call_late
        await read_early.wait()
        await holder.exchange(Batch(entries=[entry("link", 1, by_shard[1])], results=done(page)))
        return await call_late(*args, **options)

    early.call, late.call = signal_after, finish_the_page_before
    assert not (await watcher.exchange(Batch(want=1))).finished
    assert names(await drain(watcher)) == ["link"]
    await asyncio.gather(holder.leave(), watcher.leave())


@in_loop
async def test_expired_notes_and_finished_work_leave_little_behind(shared):
    frontier = await shared.join(barrier="domain", FRONTIER_LEASE_SECONDS=0.05)
    await frontier.exchange(Batch(notes=[Note(f"h{number}.test", "robots", "x" * 999, 0) for number in range(250)]))
    while any(key.endswith((b":notes", b":expiries")) for keys in shared.keys_by_node() for key in keys):
        await frontier.exchange(Batch())
    await frontier.leave()
    frontier = await shared.start()
    await add(frontier, *(entry(page, level, f"h{page % 5}.a.test") for level in (3, 2, 1) for page in range(200)))
    await drain(frontier)
    await frontier.leave()
    left = {key.rpartition(b":")[2] for keys in shared.keys_by_node() for key in keys}
    assert left == {b"charter", b"state", b"seen", b"hosts", b"closed"}
