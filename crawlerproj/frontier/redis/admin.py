"""Looking at a crawl and deleting it, from outside: neither joins it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from scrapy.settings import BaseSettings

from crawlerproj.errors import FatalError, FrontierError, InputError
from crawlerproj.frontier.messages import Status
from crawlerproj.frontier.redis.stored_crawl import Manifest, StoredCrawl, crawl_names
from crawlerproj.frontier.redis.transport import Transport

NAMES_SHOWN = 20


async def read_status(settings: BaseSettings, name: str | None) -> Status:
    async with _stored_crawl(settings, name) as (connection, crawl):
        manifest = await existing_manifest(connection, crawl)
        if not manifest.ready:
            return Status(queued=0, in_flight=0, done=0, cut=0, hosts=0, workers=0, finished=False, tallies={})
        return await crawl.status(manifest)


async def reset(settings: BaseSettings, name: str | None) -> None:
    async with _stored_crawl(settings, name) as (connection, crawl):
        if not (name and await crawl.delete()):
            raise await _no_such_crawl(connection, crawl)


async def existing_manifest(connection: Transport, crawl: StoredCrawl) -> Manifest:
    if (manifest := await crawl.manifest()) is None:
        raise await _no_such_crawl(connection, crawl)
    return manifest


@asynccontextmanager
async def _stored_crawl(settings: BaseSettings, name: str | None) -> AsyncIterator[tuple[Transport, StoredCrawl]]:
    connection = Transport(settings)
    try:
        await connection.open()
        yield connection, StoredCrawl(connection, name or "")
    finally:
        await connection.close()


async def _no_such_crawl(connection: Transport, crawl: StoredCrawl) -> FatalError:
    names = await crawl_names(connection)
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    there = f"Redis at {connection.address} has {', '.join(map(repr, names[:NAMES_SHOWN])) or 'none'}{more}"
    if not crawl.name:
        return InputError(f"name a crawl with --crawl NAME; {there}")
    return FrontierError(f"there is no crawl {crawl.name!r}; {there}")
