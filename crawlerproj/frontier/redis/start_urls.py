"""scrapy-redis's `links:start_urls`: a list, set or sorted set that others fill."""

from scrapy_redis import defaults

from crawlerproj.config import Config
from crawlerproj.errors import InputError
from crawlerproj.frontier.redis import scripts
from crawlerproj.frontier.redis.transport import Transport


class StartUrls:
    """Items are read first and removed once the frontier holds them, so that a crash between the two loses none.

    Several workers may read the same items; the seen set drops the repeats.
    """

    def __init__(self, connection: Transport, config: Config) -> None:
        self._connection = connection
        self._template: str = config.REDIS_START_URLS_KEY or defaults.START_URLS_KEY
        self._is_set = config.REDIS_START_URLS_AS_SET
        self._is_sorted = not self._is_set and config.REDIS_START_URLS_AS_ZSET

    def _key(self, spider: str) -> str:
        try:
            return self._template % {"name": spider}
        except (KeyError, TypeError, ValueError):
            raise InputError(f"REDIS_START_URLS_KEY can hold no % but %(name)s: {self._template!r}") from None

    async def peek(self, spider: str, limit: int) -> list[bytes]:
        if limit < 1:
            return []
        command = "SRANDMEMBER" if self._is_set else "ZREVRANGE" if self._is_sorted else "LRANGE"
        bounds = [limit] if self._is_set else [0, limit - 1]
        items: list[bytes] = await self._connection.command(command, self._key(spider), *bounds)
        return items

    async def forget(self, spider: str, items: list[bytes]) -> None:
        if not items:
            return
        if self._is_set or self._is_sorted:
            await self._connection.command("SREM" if self._is_set else "ZREM", self._key(spider), *items)
        else:
            await self._connection.run(scripts.FORGET_STARTS, [self._key(spider)], *items)
