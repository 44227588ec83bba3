import asyncio
import json

import pytest
from scrapy.settings import Settings

from crawlerproj.frontier.opening import attached
from tests.support import cli
from tests.support.redis_server import RedisServer


class Operator:
    """Runs commands on the crawl that `settings` and `arguments` begin."""

    def __init__(self, settings):
        self.settings = settings
        self.name = "job" if "REDIS_URL" in settings else None
        self.arguments = ["-a", "crawl=job"] if self.name else []

    def start(self, *words, **options):
        return cli.start(*words, *(["--crawl", self.name] if self.name else []), settings=self.settings, **options)

    def __call__(self, *words):
        result = self.start(*words).wait()
        assert result.code == 0, result.stderr
        return result

    def status(self, *words):
        return json.loads(self("status", "--json", *words).stdout)

    def directly(self, action):
        """Spares the start of a process, where the command is not what is tested."""

        async def act():
            async with attached(Settings(self.settings), self.name) as (frontier, _):
                return await action(frontier)

        return asyncio.run(act())


@pytest.fixture(params=["JOBDIR", "REDIS_URL"])
def operator(request, tmp_path):
    if request.param == "JOBDIR":
        yield Operator({"JOBDIR": str(tmp_path / "job")})
    else:
        with RedisServer() as server:
            yield Operator({"REDIS_URL": server.url, "FRONTIER_LEASE_SECONDS": 5})
