"""Loading a list into a shared crawl, directly or by way of Kafka."""

import asyncio
import hashlib
import itertools
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from crawlerproj.frontier.messages import Batch, Entry
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.frontier.redis.fan_out import fan_out
from crawlerproj.frontier.redis.frontier import RedisFrontier
from crawlerproj.job.spec import CrawlSpec
from crawlerproj.seeds.parsing import Seed
from crawlerproj.threads import in_daemon_thread

if TYPE_CHECKING:
    from crawlerproj.output.kafka_publisher import Publisher


T = TypeVar("T")


@dataclass
class LoadCounts:
    new: int = 0
    repeated: int = 0
    #: Seeds that came with a user or a password, which are never stored.
    with_credentials: int = 0

    def add(self, seeds: list[Seed], new: int) -> None:
        self.new += new
        self.repeated += len(seeds) - new
        self.with_credentials += sum(1 for seed in seeds if seed.credentials)


async def load(
    batches: Iterator[list[Seed]],
    handles: Sequence[Frontier],
    spec: CrawlSpec,
    name_for: Callable[[str], str],
    counts: LoadCounts,
) -> None:
    """Queue every seed under one load, which stays open if this breaks off. `name_for` names it from an identity.

    A handle's exchanges cannot overlap, so it takes two on the crawl to have a batch waiting whenever Redis ends one.
    """
    frontier, *others = handles
    first = next(batches)
    name = await _open_load(frontier, first[0], name_for)
    for handle in others:
        await handle.open_load(name)
    remaining, reading, entry = itertools.chain([first], batches), threading.Lock(), spec.start_entry

    def prepared() -> Iterator[tuple[list[Seed], list[Entry]]]:
        while True:
            with reading:
                batch = next(remaining, None)
            if batch is None:
                return
            yield batch, [entry(url, host, bare) for url, host, bare, _ in batch]

    async def send_through(handle: Frontier) -> None:
        async for item in _prefetched(prepared(), heartbeat=handle.lease_seconds / 4):
            # While a pipe is silent, empty exchanges keep the load alive.
            batch, entries = item or ([], [])
            grant = await handle.exchange(Batch(entries=entries))
            counts.add(batch, sum(grant.admitted))

    await fan_out(map(send_through, handles))
    # If Redis has lost recent writes, each handle sends its own again on its next call.
    await fan_out(handle.exchange(Batch()) for handle in others)
    await frontier.close_load(name)
    for other in (await frontier.exchange(Batch())).abandoned_loads:
        # An earlier try at the same list, which began with another row.
        if other.rpartition(" ")[0] == name.rpartition(" ")[0]:
            await frontier.close_load(other)


async def publish(
    batches: Iterator[list[Seed]], frontier: RedisFrontier, publisher: "Publisher", counts: LoadCounts
) -> None:
    """Publish the seeds that were never published. Each is marked only once Kafka has it, so a crash loses none."""
    from crawlerproj.seeds.kafka_messages import message_for

    async for seeds in _prefetched(batches, heartbeat=None):
        assert seeds is not None
        first_of = {seed.url: seed for seed in reversed(seeds)}
        urls = await frontier.unpublished([seed.url for seed in seeds])
        for url in urls:
            publisher.publish(message_for(first_of[url]))
        await publisher.flush()
        await frontier.mark_published(urls)
        counts.add(seeds, len(urls))


async def _open_load(frontier: Frontier, first: Seed, name_for: Callable[[str], str]) -> str:
    """Open a new load, or the one that an earlier try left open.

    The name comes from the first seed and not from the whole content, which a pipe cannot tell beforehand and which
    changes when a damaged file is mended.
    """
    digest = hashlib.sha256(first.url.encode()).hexdigest()[:16]
    number = 1
    while not await frontier.open_load(name := name_for(f"{digest}-{number}")):
        number += 1
    return name


async def _prefetched(items: Iterator[T], heartbeat: float | None) -> AsyncIterator[T | None]:
    """Yield items while a thread makes the next, and None whenever that takes longer than `heartbeat`."""

    def fetch() -> "asyncio.Task[T | None]":
        return asyncio.create_task(in_daemon_thread(lambda: next(items, None)))

    coming = fetch()
    try:
        while True:
            await asyncio.wait([coming], timeout=heartbeat)
            if not coming.done():
                yield None
            elif (item := coming.result()) is None:
                return
            else:
                coming = fetch()
                yield item
    finally:
        coming.cancel()
