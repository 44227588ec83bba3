"""Seeded sequences of every operation, each answer checked against the reference. FUZZ_EXAMPLES adds seeds."""

import asyncio
import os
import random
import time
from contextlib import contextmanager

import pytest

from crawlerproj.frontier.messages import CUT, LAST, PREREQUISITE, SLOT, Batch, Entry, Limits, Note, Outcome, Result
from crawlerproj.policy.delays import Adjustment, HostLimits
from crawlerproj.urls import domain_of
from tests.frontier.reference import EARLIEST, LATEST, Reference
from tests.frontier.stores import SqliteStore, done, in_loop

HOSTS = ["a.test", "www.a.test", "img.a.test", "b.test", "www.c.test", "d.test", "127.0.0.9"]
LEVELS = [0, 0, 1, 1, 1, 2, 2, 3, 250, 251, 70000, LAST, LAST, CUT]
NOTES = ["robots", "cookie"]
SEEDS = range(max(3, int(os.environ.get("FUZZ_EXAMPLES", "0")) // 100))
STEPS = 120
#: For clocks that are read in other ways, and rounded.
SLACK = 0.0005


class Run:
    def __init__(self, store, barrier, seed):
        self.store, self.rng = store, random.Random(f"{barrier} {seed}")
        self.delays = [0, 0, 0, 0.002, 0.01] if seed % 3 else [0]
        limits = HostLimits(self.delays[-1] * (seed % 3 == 2) / 5, self.delay(), self.rng.choice([1, 3, 50]))
        self.options = {"barrier": barrier, "limits": Limits(limits), "throttle_by": "domain"}
        self.model = Reference(barrier, limits)
        self.held, self.spent, self.tokens = {}, [], set()

    async def join(self):
        self.held[await self.store.join(**self.options)] = []

    def delay(self):
        return self.rng.choice(self.delays)

    @contextmanager
    def timed(self):
        before = time.time()
        yield
        self.model.now = (before - SLACK, time.time() + SLACK)

    def entry(self):
        rng = self.rng
        host, number = rng.choice(HOSTS), rng.randrange(25)
        # Some are long, so that queues run over several chunks.
        path = "" if number == 0 else f"{number}{'x' * 700 * (number % 3 == 0)}"
        return Entry(
            f"{'http' if number % 5 == 1 else 'https'}://{host}{':81' * (number % 7 == 2)}/{path}",
            host,
            PREREQUISITE if rng.random() < 0.03 else rng.choice(LEVELS),
            referrer=rng.choice([None, None, f"https://{host}/from", "https://elsewhere.test/"]),
            extra=rng.choice(["", "", "", "state"]),
            key=f"{host} {number % 4}" if rng.random() < 0.1 else "",
            force=rng.random() < 0.05,
            pinned=rng.random() < 0.15,
        )

    def result(self, lease):
        rng, host = self.rng, lease.entry.host
        outcome = rng.choice([Outcome.DONE] * 4 + [Outcome.AGAIN, Outcome.RETURNED, Outcome.RETURNED])
        prerequisite = Entry(f"https://{host}/robots.txt", host, PREREQUISITE)
        awaits = (rng.choice(NOTES), prerequisite) if outcome is Outcome.RETURNED and rng.random() < 0.3 else None
        tally = rng.choice(["", "ok", "bad"]) if outcome is Outcome.DONE else ""
        adjustment = rng.choice([None, Adjustment(rng.choice([0, 0.5, 2]), self.delay(), 0, self.delays[-1])])
        extra, slot = rng.choice(["", "try 1", "try 2"]), rng.choice([None] * 6 + ["", *[SLOT + domain_of(host)] * 2])
        return Result(
            lease, outcome, rng.random() < 0.5, adjustment, self.delay(), extra, tally, awaits, slot, self.delay()
        )

    def note(self):
        rng = self.rng
        ttl, floor = rng.choice([600, 600, 0.02, 10**6]), self.delay() / 2 * (rng.random() < 0.02)
        return Note(rng.choice(HOSTS), rng.choice(NOTES), str(rng.random()), ttl, floor)

    def batch(self, frontier):
        rng, held = self.rng, self.held[frontier]
        ended = rng.sample(held, rng.randint(0, len(held))) + rng.sample(self.spent, min(1, len(self.spent)))
        notes = [self.note() for _ in range(rng.randrange(3))]
        entries = [self.entry() for _ in range(rng.choice([0, 0, 0, 1, 2, 12]))]
        sent = [lease for lease in held if lease.has_delay and not self.model.leased[lease.token].was_reported]
        sent = rng.sample(sent, rng.randint(0, len(sent)))
        return Batch(notes, entries, sent, [self.result(lease) for lease in ended], rng.choice([0, 1, 4, 30]))

    async def exchange(self, frontier, batch):
        with self.timed():
            model, grant = self.model, await frontier.exchange(batch)
        for note in batch.notes:
            model.write(note)
        assert grant.admitted == [model.admit(entry) for entry in batch.entries]
        for lease in batch.sent:
            model.report(lease)
        for result in batch.results:
            model.settle(result)
            if result.lease in self.held[frontier]:
                self.held[frontier].remove(result.lease)
                self.spent.append(result.lease)
        for lease in grant.leases:
            assert lease.token not in self.tokens
            self.tokens.add(lease.token)
            model.check_lease(lease)
        self.held[frontier] += grant.leases
        assert len(grant.leases) <= batch.want
        assert grant.finished == (model.finished and batch.want > 0)
        assert not grant.rewound
        if len(grant.leases) < batch.want and model.has_more:
            # It may only be leaving them for a worker that has gone short, and then only for a moment.
            assert len(self.held) > 1
            await asyncio.sleep(grant.wait)
            await self.exchange(frontier, Batch(want=batch.want - len(grant.leases)))

    async def replace(self, frontier):
        crashed, leases = self.rng.random() < 0.5, self.held.pop(frontier)
        with self.timed():
            await (self.store.crash(frontier) if crashed else frontier.leave())
            await self.join()
            await next(iter(self.held)).exchange(Batch())
        self.model.take_back([lease.token for lease in leases], losses=int(crashed))
        self.spent += leases

    async def toggle_load(self, frontier):
        if self.model.open:
            name = self.model.open.pop()
            await frontier.close_load(name)
            self.model.closed.add(name)
        else:
            name = f"load {self.rng.randrange(6)}"
            assert await frontier.open_load(name) == (name not in self.model.closed)
            self.model.open |= {name} - self.model.closed

    async def compare(self, frontier):
        counts, status = self.model.counts(), await frontier.status()
        assert {name: getattr(status, name) for name in counts} == counts
        host, since = self.rng.choice(HOSTS), self.rng.randrange(8)
        with self.timed():
            version, notes = await frontier.notes(host, since)
        assert version == self.model.versions[host]
        found, now = {note.name: note for note in notes}, self.model.now
        for name, (written, value, expires) in self.model.notes[host].items():
            if note := found.pop(name, None):
                assert (note.value, written > since) == (value, True)
                assert max(0, expires[EARLIEST] - now[LATEST]) <= note.ttl <= expires[LATEST] - now[EARLIEST]
            else:
                assert written <= since or expires[EARLIEST] < now[LATEST]
        assert not found

    async def finish(self):
        while self.model.open or not self.model.closed:
            await self.toggle_load(next(iter(self.held)))
        notes = [Note(host, name, "last", 600) for host in HOSTS for name in NOTES]
        while not self.model.finished:
            for frontier, held in self.held.items():
                await self.exchange(frontier, Batch(notes=notes, results=done(held), want=30))
                notes = []
            await asyncio.sleep(self.delays[-1] / 5)
        for frontier in self.held:
            await self.compare(frontier)
            await frontier.leave()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("barrier", ["host", "domain", "crawl"])
@in_loop
async def test_a_random_run_keeps_the_contract(store, barrier, seed):
    run = Run(store, barrier, seed)
    for _ in range(1 if isinstance(store, SqliteStore) else 1 + seed % 3):
        await run.join()
    for _ in range(STEPS):
        frontier, dice = run.rng.choice(list(run.held)), run.rng.random()
        if dice < 0.04:
            await run.replace(frontier)
        elif dice < 0.1:
            await run.toggle_load(frontier)
        elif dice < 0.2:
            await run.compare(frontier)
        else:
            await asyncio.sleep(run.delay())
            await run.exchange(frontier, run.batch(frontier))
    await run.finish()
    assert run.model.done.total() > 50
