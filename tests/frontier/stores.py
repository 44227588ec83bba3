"""One way to open, use and crash a frontier of any kind."""

import asyncio
import functools
import itertools
import time

from scrapy.settings import Settings

from crawlerproj.frontier.messages import Batch, Definition, Entry, Limits, Outcome, Result
from crawlerproj.frontier.redis.controls import RedisControls
from crawlerproj.frontier.redis.frontier import RedisFrontier
from crawlerproj.frontier.redis.keys import Keys
from crawlerproj.frontier.sqlite.controls import SqliteControls
from crawlerproj.frontier.sqlite.frontier import SqliteFrontier
from crawlerproj.policy.delays import HostLimits

FREE = Limits(HostLimits(0, 0, 1000))
SPREAD = [Entry(f"http://h{number}.test/{number}", f"h{number}.test", 0) for number in range(12)]
_names = itertools.count()


def in_loop(test):
    @functools.wraps(test)
    def run(*args, **fixtures):
        asyncio.run(test(*args, **fixtures))

    return run


class Store:
    async def join(self, barrier="host", limits=FREE, throttle_by="host", **options):
        frontier = self.handle(**options)
        await frontier.join(Definition({"throttle_by": throttle_by}, barrier))
        frontier.set_limits(limits)
        return frontier

    async def attach(self):
        """Return a command's handle."""
        controls = self.controls()
        await controls.attach()
        return controls

    async def start(self, *entries, **options):
        """Join, and load the entries."""
        frontier = await self.join(**options)
        await frontier.open_load("start")
        await frontier.exchange(Batch(entries=list(entries)))
        await frontier.close_load("start")
        return frontier


class SqliteStore(Store):
    def __init__(self, path):
        self.path = path

    def handle(self):
        return SqliteFrontier(self.path)

    def controls(self):
        return SqliteControls(self.path)

    async def crash(self, frontier):
        """End a worker without a word, and return once its leases are free."""
        frontier._db.close()


class RedisStore(Store):
    def __init__(self, server, name=None, **settings):
        self.server = server
        self.nodes = getattr(server, "nodes", [server])
        self.name = name or f"crawl-{next(_names)}"
        self.settings = {"REDIS_URL": server.url, **settings}

    def handle(self, named=True, loader=False, **settings):
        return RedisFrontier(Settings(self.settings | settings), self.name, named=named, loader=loader)

    def controls(self):
        return RedisControls(Settings(self.settings), self.name, loader=True)

    async def crash(self, frontier):
        await frontier._connection.close()
        self.expire(frontier)

    def expire(self, frontier):
        """Bring forward the end of a worker's lease time, as a short one would run out by accident under load."""
        for node in self.nodes:
            with node.client() as client:
                for key in client.keys(Keys(self.name).pattern + ":alive"):
                    client.zadd(key, {frontier._worker: 0}, xx=True)

    def erase(self, index):
        """Delete one node's part of the crawl."""
        with self.nodes[index].client() as client:
            for key in self.keys_by_node()[index]:
                client.delete(key)

    def keys_by_node(self):
        """Return the crawl's keys on each node."""
        found = []
        for node in self.nodes:
            with node.client() as client:
                found.append(client.keys(Keys(self.name).pattern))
        return found


def entry(name, level=0, host="a.test", **fields):
    return Entry(f"http://{host}/{name}", host, level, **fields)


def names(leases):
    return [lease.entry.url.rpartition("/")[2] for lease in leases]


def done(leases, **fields):
    return [Result(lease, Outcome.DONE, **fields) for lease in leases]


async def add(frontier, *entries):
    return (await frontier.exchange(Batch(entries=list(entries)))).admitted


async def take(frontier, want=100, **fields):
    """Return the leases that are to be had now."""
    return (await frontier.exchange(Batch(want=want, **fields))).leases


async def take_when_due(frontier, want=100, **fields):
    """Ask until there are leases, as often as the frontier advises."""
    batch, deadline = Batch(want=want, **fields), time.monotonic() + 30
    while not (grant := await frontier.exchange(batch)).leases:
        assert grant.wait is not None, "the frontier gives nothing, and names no time to ask again"
        assert time.monotonic() < deadline
        await asyncio.sleep(grant.wait)
        batch = Batch(want=want)
    return grant.leases


async def drain(frontier, want=100):
    """Finish the crawl, and return its leases in order."""
    leases, batch, deadline = [], Batch(want=want), time.monotonic() + 60
    while not (grant := await frontier.exchange(batch)).finished:
        assert time.monotonic() < deadline
        leases += grant.leases
        batch = Batch(results=done(grant.leases), want=want)
        if not grant.leases:
            await asyncio.sleep(grant.wait)
    return leases
