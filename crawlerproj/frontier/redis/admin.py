"""Finding a crawl and deleting it, from outside: neither joins it."""

from scrapy.settings import BaseSettings

from crawlerproj.errors import FatalError, FrontierError, InputError
from crawlerproj.frontier.redis.stored_crawl import Manifest, StoredCrawl, crawl_names
from crawlerproj.frontier.redis.transport import Transport

NAMES_SHOWN = 20


async def reset(settings: BaseSettings, name: str | None) -> None:
    connection = Transport(settings)
    crawl = StoredCrawl(connection, name or "")
    try:
        await connection.open()
        if not (name and await crawl.delete()):
            raise await _no_such_crawl(connection, crawl)
    finally:
        await connection.close()


async def existing_manifest(connection: Transport, crawl: StoredCrawl) -> Manifest:
    if (manifest := await crawl.manifest()) is None:
        raise await _no_such_crawl(connection, crawl)
    return manifest


async def _no_such_crawl(connection: Transport, crawl: StoredCrawl) -> FatalError:
    names = await crawl_names(connection)
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    there = f"Redis at {connection.address} has {', '.join(map(repr, names[:NAMES_SHOWN])) or 'none'}{more}"
    if not crawl.name:
        return InputError(f"name a crawl with --crawl NAME; {there}")
    return FrontierError(f"there is no crawl {crawl.name!r}; {there}")
