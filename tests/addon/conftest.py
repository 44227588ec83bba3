import asyncio
import json
import threading
from pathlib import Path

import pytest

from tests.addon.shop_site import ShopRoutes
from tests.support import cli
from tests.support.crew import Crew
from tests.support.redis_server import RedisServer

PROJECT = Path(__file__).parent / "project"


class Project:
    """Runs commands in `project/`. `module` names the settings module."""

    def __init__(self, site, folder):
        self.site, self.folder = site, folder
        self.feeds = []
        site.routes = ShopRoutes(site)

    def command(self, *arguments, module="settings", **settings):
        env = {"SCRAPY_SETTINGS_MODULE": f"shop.{module}"}
        return cli.start(*arguments, cwd=PROJECT, env=env, settings=settings)

    def start(self, spider, *arguments, url=None, **settings):
        self.feeds.append(self.folder / f"items-{len(self.feeds)}.jsonl")
        self.feeds[-1].write_text("")
        options = ["-a", f"site={url or self.site.url('')}", "-o", self.feeds[-1]]
        return self.command("crawl", spider, *options, *arguments, **settings)

    def run(self, *arguments, **settings):
        return self.start(*arguments, **settings).wait()

    def start_together(self, count, redis, spider, **settings):
        """The site answers nothing until all have joined."""
        routes, have_joined = self.site.routes, threading.Event()

        async def held(request):
            while not have_joined.is_set():  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            return routes

        self.site.routes = held
        workers = [self.start(spider, **settings) for _ in range(count)]
        self.wait_for_workers(redis, spider, count)
        have_joined.set()
        return workers

    def wait_for_workers(self, redis, spider, count):
        Crew(redis, self.folder).wait_for_workers(spider, count)

    @property
    def items(self):
        """Of all runs so far, in order of their text. A kill can tear a feed's last line."""
        return _sorted(json.loads(line) for feed in self.feeds for line in feed.read_text().split("\n")[:-1])

    def outcome(self, spider, *arguments, **settings):
        """Return the items and the site's requests of one run on a fresh site, each in order of their text."""
        self.feeds.clear()
        self.site.routes = ShopRoutes(self.site)
        self.site.clear_log()
        result = self.run(spider, *arguments, **settings)
        assert result.code == 0, result.stderr
        requests = [[each.method, each.host, each.path, each.body.decode(), each.headers] for each in self.site.log]
        return self.items, _sorted(requests)

    def compare(self, spider, *arguments, by_requests=True, **settings):
        """Require the same of stock Scrapy and of the add-on on each frontier, and return the items."""
        items, requests = self.outcome(spider, *arguments, module="stock", **settings)
        with RedisServer() as redis:
            for ours in ({}, {"REDIS_URL": redis.url, "module": "read_back"}):
                our_items, our_requests = self.outcome(spider, *arguments, **ours, **settings)
                assert our_items == items, ours
                assert our_requests == requests or not by_requests, ours
        return items


def _sorted(values):
    return sorted(values, key=lambda value: json.dumps(value, sort_keys=True))


@pytest.fixture
def project(site, tmp_path):
    return Project(site, tmp_path)


@pytest.fixture(params=["JOBDIR", "REDIS_URL"])
def kept(request, tmp_path):
    """The setting that makes a crawl outlive its process, in each of the two ways."""
    if request.param == "JOBDIR":
        yield {"JOBDIR": tmp_path / "job"}
    else:
        with RedisServer() as server:
            yield {"REDIS_URL": server.url}


@pytest.fixture
def redis():
    with RedisServer() as server:
        yield server
