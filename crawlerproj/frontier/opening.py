"""From the settings to a handle on the frontier that they name. redis-py is imported only where it is used."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from scrapy.settings import BaseSettings

from crawlerproj.config import uses_redis
from crawlerproj.errors import FrontierError, InputError
from crawlerproj.frontier.messages import Definition
from crawlerproj.frontier.protocol import Controls, Frontier
from crawlerproj.frontier.sqlite.controls import SqliteControls
from crawlerproj.frontier.sqlite.frontier import SqliteFrontier


def database_path(settings: BaseSettings) -> Path | None:
    return Path(settings["JOBDIR"], "frontier.sqlite") if settings["JOBDIR"] else None


def frontier_for(settings: BaseSettings, name: str, *, named: bool) -> Frontier:
    """Return a worker's handle, which has yet to join."""
    if not uses_redis(settings):
        return SqliteFrontier(database_path(settings))
    from crawlerproj.frontier.redis.frontier import RedisFrontier

    return RedisFrontier(settings, name, named=named)


@asynccontextmanager
async def attached(settings: BaseSettings, name: str | None) -> AsyncIterator[tuple[Controls, Definition]]:
    """Give a command's handle on a crawl that exists, whether it is running or not."""
    controls = _controls_for(settings, name)
    try:
        yield controls, await controls.attach()
    finally:
        await controls.leave()


def _controls_for(settings: BaseSettings, name: str | None) -> Controls:
    if uses_redis(settings):
        from crawlerproj.frontier.redis.controls import RedisControls

        return RedisControls(settings, name or "", loader=True)
    if name or (path := database_path(settings)) is None:
        raise InputError("name the crawl with -s JOBDIR=FOLDER, or with --crawl NAME and -s REDIS_URL=…")
    if not path.is_file():
        raise FrontierError(f"{path.parent} holds no crawl")
    return SqliteControls(path)
