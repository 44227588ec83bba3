import pytest

from tests.support.cli import read_records, start
from tests.support.redis_server import RedisCluster, RedisServer


class Crew:
    """Workers on one Redis, each with a file of its own."""

    def __init__(self, redis, folder):
        self.redis = redis
        self.settings = {"REDIS_URL": redis.url, "DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
        self.files = []
        self._folder = folder

    def start(self, *arguments, **settings):
        self.files.append(self._folder / f"worker-{len(self.files)}.jsonl")
        self.files[-1].touch()
        options = [word for argument in arguments for word in ("-a", argument)]
        return start("crawl", "links", *options, "-o", self.files[-1], settings=self.settings | settings)

    def run(self, *arguments, **settings):
        return self.start(*arguments, **settings).wait()

    @property
    def records(self):
        return read_records(*self.files)


@pytest.fixture
def crew(request, tmp_path):
    """On one Redis with its append-only file on, or on a cluster of three where the test asks for that."""
    kind = RedisCluster if getattr(request, "param", None) == "cluster" else RedisServer
    with kind(aof=True) as redis:
        yield Crew(redis, tmp_path)
