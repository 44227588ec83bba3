"""The seen set, order and barriers, on every frontier."""

import os
import random

import pytest

from crawlerproj.frontier.messages import CUT, LAST, PREREQUISITE, Batch, Entry, Limits, Note, Outcome, Result
from crawlerproj.policy.delays import HostLimits
from tests.frontier.stores import add, done, drain, entry, in_loop, names, take, take_when_due


@in_loop
async def test_a_lower_entry_takes_the_place_of_a_queued_one_but_not_of_a_leased_one(store):
    frontier = await store.start(entry("a", 1), entry("b", 3), entry("c", CUT))
    leases = await take(frontier)
    assert names(leases) == ["a"]
    again = entry("a", 0), entry("b", 3), entry("b", 2, referrer="nearer"), entry("c", CUT), entry("c", 4)
    assert await add(frontier, *again) == [False, False, True, False, True]
    await frontier.exchange(Batch(results=done(leases)))
    assert [lease.entry for lease in await drain(frontier)] == [again[2], again[4]]
    assert (await frontier.status()).cut == 0
    await frontier.leave()


@in_loop
async def test_a_url_that_was_only_checked_is_still_followed(store):
    frontier = await store.start(entry("a", LAST))
    assert names(await drain(frontier)) == ["a"]
    assert await add(frontier, entry("a", LAST), entry("a", 2), entry("a", 2)) == [False, True, False]
    assert [lease.entry.level for lease in await drain(frontier)] == [2]
    await frontier.leave()


@in_loop
async def test_a_pinned_entry_outlives_its_replacement(store):
    frontier = await store.start(entry("a", 2, pinned=True, extra="chain"), entry("a", 1))
    leases = await drain(frontier)
    assert [(lease.entry.extra, lease.superseded) for lease in leases] == [("", False), ("chain", True)]
    await frontier.leave()


@pytest.mark.parametrize(
    ("barrier", "first"), [("host", {"low", "sibling", "other"}), ("domain", {"low", "other"}), ("crawl", {"low"})]
)
@in_loop
async def test_a_level_waits_for_lower_ones_behind_its_barrier(store, barrier, first):
    entries = entry("low", 1), entry("own", 2), entry("sibling", 2, "www.a.test"), entry("other", 2, "b.test")
    frontier = await store.start(*entries, barrier=barrier)
    leases = await take(frontier)
    assert set(names(leases)) == first
    assert not await take(frontier)
    assert set(names(await take(frontier, results=done(leases)))) == {"own", "sibling", "other"} - first
    await frontier.leave()


@pytest.mark.parametrize("barrier", ["domain", "crawl"])
@in_loop
async def test_more_hosts_and_stale_copies_than_one_step_takes_all_come_through(store, barrier):
    many = [entry("x", 2, f"h{number}.a.test") for number in range(1300)]
    replaced = [entry(number, level) for level in (4, 3) for number in range(1300)]
    frontier = await store.start(entry("first", 1), *many, *replaced, entry("end", 4), barrier=barrier)
    levels = [lease.entry.level for lease in await drain(frontier, want=700)]
    assert levels == [1] + [2] * 1300 + [3] * 1300 + [4]
    await frontier.leave()


@in_loop
async def test_started_hosts_come_before_fresh_ones(store):
    # One domain, so that a cluster has them in one shard.
    entries = [entry(page, 0, f"h{number}.a.test") for page in range(3) for number in range(4)]
    frontier = await store.start(*entries, barrier="domain", limits=Limits(HostLimits(0, 0, 1)))
    hosts = [lease.entry.host for lease in await drain(frontier, want=1)]
    assert hosts == [host for host in dict.fromkeys(hosts) for _ in range(3)]
    await frontier.leave()


@in_loop
async def test_an_open_load_holds_back_all_but_starts_and_prerequisites(store):
    frontier = await store.join()
    assert not (await frontier.exchange(Batch(want=1))).finished
    assert await frontier.open_load("list")
    leases = await take(
        frontier, entries=[entry("deep", 1, "b.test"), entry("start"), entry("prerequisite", PREREQUISITE)]
    )
    assert names(leases) == ["prerequisite", "start"]
    grant = await frontier.exchange(Batch(results=done(leases), want=9))
    assert (grant.leases, grant.finished, grant.abandoned_loads) == ([], False, [])
    await frontier.close_load("list")
    assert not await frontier.open_load("list")
    assert names(await drain(frontier)) == ["deep"]
    await frontier.leave()


@in_loop
async def test_a_load_is_abandoned_once_its_loader_is_dead_and_its_starts_are_done(store):
    loader = await store.join()
    await loader.open_load("list")
    await add(loader, entry("start"), entry("deep", 1))
    await store.crash(loader)
    frontier = await store.join()
    grant = await frontier.exchange(Batch(want=9))
    assert (names(grant.leases), grant.abandoned_loads) == (["start"], [])
    assert (await frontier.exchange(Batch(results=done(grant.leases), want=9))).abandoned_loads == ["list"]
    assert await frontier.open_load("list")
    assert (await frontier.exchange(Batch(want=9))).abandoned_loads == []
    await frontier.leave()


@in_loop
async def test_a_host_that_awaits_a_note_gives_its_prerequisite_once_and_nothing_else(store):
    frontier = await store.start(entry("a"), entry("b"))
    awaits = ("robots", entry("robots.txt", PREREQUISITE))
    returned = [Result(lease, Outcome.RETURNED, awaits=awaits) for lease in reversed(await take(frontier))]
    prerequisites = await take(frontier, results=returned)
    assert names(prerequisites) == ["robots.txt"]
    leases = await take_when_due(frontier, notes=[Note("a.test", "robots", "allow", 60)], results=done(prerequisites))
    assert names(leases) == ["a", "b"]
    assert [lease.notes_version for lease in leases] == [1, 1]
    await frontier.leave()


@pytest.mark.parametrize("barrier", ["host", "domain", "crawl"])
@in_loop
async def test_a_list_of_hosts_adds_nothing_twice_before_or_after_they_are_crawled(store, barrier):
    hosts = [f"{prefix}site{number}.test" for number in range(20) for prefix in ("", "www.")]
    seeds = [Entry(f"https://{host}/", host, 1, flags=3) for host in hosts]
    frontier = await store.start(barrier=barrier)
    assert await add(frontier, *seeds, *seeds) == [True] * 40 + [False] * 40
    assert not any(await add(frontier, *seeds, *(seed._replace(flags=1) for seed in seeds[:10])))
    lower = [seed._replace(level=0) for seed in seeds[5:15]]
    assert all(await add(frontier, *lower))
    assert sorted(lease.entry for lease in await drain(frontier)) == sorted(seeds[:5] + lower + seeds[15:])
    assert not any(await add(frontier, *seeds))
    assert await add(frontier, entry("", CUT, "new.test"), entry("", 0, "new.test")) == [True, True]
    assert (await frontier.status()).cut == 0
    await frontier.leave()


def any_text(rng):
    pieces = ["\0", "\n", '"', "\\", "/", "{", "%s", "é", "\u2028", "\U0010ffff", "http://", "https://a.test", "false"]
    pieces += ["1", "x" * 31, "y" * 300, "z" * 70_000 * (rng.random() < 0.01), chr(rng.randrange(0xD800))]
    return "".join(rng.choices(pieces, k=rng.randrange(6)))


@in_loop
async def test_entries_and_notes_of_any_text_come_back_unchanged(store):
    rng, entries = random.Random(7), []
    for number in range(int(os.environ.get("FUZZ_EXAMPLES", "300"))):
        host = rng.choice(["a.test", "[::1]", f"h{any_text(rng)}"])
        url, referrer = (rng.choice(["", f"https://{host}", f"http://{host}/"]) + any_text(rng) for _ in "12")
        flags, depth, force, pinned = rng.randrange(256), rng.randrange(2**31), rng.random() < 0.2, rng.random() < 0.2
        key, referrer = f"{number}{any_text(rng)}", rng.choice([None, referrer])
        if rng.random() < 0.5:
            url, key = f"{url} {number}", ""
        level = rng.choice([0, 1, 250, 251, 999_999, LAST])
        entries.append(Entry(url, host, level, depth, flags, referrer, any_text(rng), key, force, pinned))
    frontier = await store.start(*entries)
    assert sorted((lease.entry for lease in await drain(frontier)), key=repr) == sorted(entries, key=repr)
    notes = {any_text(rng): any_text(rng) for _ in range(30)}
    await frontier.exchange(Batch(notes=[Note("a.test", name, value, 60) for name, value in notes.items()]))
    assert {note.name: note.value for note in (await frontier.notes("a.test", 0))[1]} == notes
    await frontier.leave()


@in_loop
async def test_bytes_that_were_no_utf8_come_back_unchanged_from_redis(shared):
    odd = entry("\udcff", referrer="\ud800", extra="\udfff é")
    frontier = await shared.start(odd, odd)
    assert [lease.entry for lease in await drain(frontier)] == [odd]
    await frontier.leave()


@in_loop
async def test_the_seen_set_forgets_nothing_as_it_grows(shared):
    # Enough to divide buckets, in one shard.
    entries = [entry(number, CUT) for number in range(24_000)]
    frontier = await shared.join()
    assert all(await add(frontier, *entries))
    assert not any(await add(frontier, *entries))
    assert await add(frontier, entries[0]._replace(level=3), entry("new")) == [True, True]
    await frontier.leave()


@in_loop
async def test_one_key_under_two_hosts_is_two_entries_in_redis(shared):
    twins = [Entry("no URL", "a.test", 2), Entry("no URL", "b.test", 1)]
    frontier = await shared.start(entry("a"), entry("b", host="b.test"), *twins)
    assert sorted(lease.entry for lease in await drain(frontier) if lease.entry.level) == twins
    await frontier.leave()


@in_loop
async def test_the_only_url_of_a_host_counts_as_seen(shared):
    frontier = await shared.start(entry("only", 1))
    asked = entry("only", 1), entry("only", 0), entry("other", 1), entry("only", 1, force=True)
    assert await add(frontier, *asked) == [False, True, True, True]
    await frontier.leave()
