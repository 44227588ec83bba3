"""The bytes that Redis holds for a URL that is done, and for one that is queued."""

import asyncio
import random
import sys
from contextlib import asynccontextmanager

from scrapy.settings import Settings

from crawlerproj.frontier.messages import Batch, Definition, Entry, Limits, Outcome, Result
from crawlerproj.frontier.redis.frontier import RedisFrontier
from crawlerproj.policy.delays import HostLimits
from tests.benchmark.bench import require
from tests.benchmark.figures import Figures, Target
from tests.support.redis_server import RedisServer

PACKAGES = {"redis-server"}

_HOSTS = 1000
_BATCH = 2000
_NEW_LINKS_A_PAGE = 20


def run(bench):
    queued = bench.size(1_000_000, 20_000)
    done = asyncio.run(_bytes_when_done(bench.size((1_000_000, 10_000_000), (20_000, 60_000))))
    targets = [_target(f"A URL that is done, at {count:,}", size, 20, 10) for count, size in done.items()]
    targets.append(_target(f"A queued URL, at {queued:,}", asyncio.run(_bytes_when_queued(queued)), 80, 60))
    return Figures([], targets)


def _target(name, size, must, aim):
    return Target(name, size, must, aim, form="{:.1f} B", at_most=True)


async def _bytes_when_queued(count):
    async with _empty_crawl() as (frontier, memory_added):
        for _, entries in zip(range(count // _BATCH), _batches(), strict=False):
            await frontier.exchange(Batch(entries=entries))
        status = await frontier.status()
        require(status.queued == count, f"{status.queued:,} of {count:,} URLs are queued")
        return memory_added() / count


async def _bytes_when_done(counts):
    """Each URL is queued, leased and acknowledged, as in a crawl."""
    sizes, batches, added = {}, _batches(), 0
    async with _empty_crawl() as (frontier, memory_added):
        for count in counts:
            results = []
            while added < count or results:
                entries = next(batches) if added < count else []
                added += len(entries)
                grant = await frontier.exchange(Batch(entries=entries, results=results, want=2 * _BATCH))
                results = [Result(lease, Outcome.DONE, sent=True) for lease in grant.leases]
            status = await frontier.status()
            require(status.done == count, f"{status.done:,} of {count:,} URLs are done")
            sizes[count] = memory_added() / count
            print(f"  {count:,} done", file=sys.stderr)
    return sizes


@asynccontextmanager
async def _empty_crawl():
    with RedisServer() as redis, redis.client() as client:
        frontier = RedisFrontier(Settings({"REDIS_URL": redis.url}), "benchmark")
        await frontier.join(Definition({}, "host"))
        frontier.set_limits(Limits(HostLimits(min_delay=0, start_delay=0, concurrency=_BATCH)))
        await frontier.open_load("start")
        await frontier.exchange(Batch(entries=[]))
        empty = _data_bytes(client)
        try:
            yield frontier, lambda: _data_bytes(client) - empty
        finally:
            await frontier.leave()


def _data_bytes(client):
    memory = client.info("memory")
    return memory["used_memory"] - memory["mem_clients_normal"]


def _batches():
    """Links as pages give them: 20 new ones at a time, on the page's own host, with the page as their referrer."""
    rng = random.Random(1)

    def new_url(host):
        # A path of 45 characters. All but the first ten are random, so that little can be gained by sharing prefixes.
        return f"https://{host}/articles/{rng.getrandbits(140):035x}"

    while True:
        entries = []
        for _ in range(_BATCH // _NEW_LINKS_A_PAGE):
            host = f"www.site-{rng.randrange(_HOSTS)}.test"
            referrer = new_url(host)
            entries += [Entry(new_url(host), host, 0, depth=2, referrer=referrer) for _ in range(_NEW_LINKS_A_PAGE)]
        yield entries
