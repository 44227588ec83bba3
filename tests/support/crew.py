"""Workers on one crawl, and ways to keep the crawl going until they have all come, however slowly they start."""

import asyncio
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from scrapy.settings import Settings

from crawlerproj.errors import FrontierError
from crawlerproj.frontier.opening import attached
from tests.support.cli import read_records, start, wait_until


class Crew:
    """Workers on one Redis, each with a file of its own."""

    def __init__(self, redis, folder):
        self.redis = redis
        self.settings = {"REDIS_URL": redis.url, "DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
        # A page that is held must not time out.
        self.settings["DOWNLOAD_TIMEOUT"] = 170
        self.files = []
        self._folder = folder

    def start(self, *arguments, **settings):
        self.files.append(self._folder / f"worker-{len(self.files)}.jsonl")
        self.files[-1].touch()
        options = [word for argument in arguments for word in ("-a", argument)]
        return start("crawl", "links", *options, "-o", self.files[-1], settings=self.settings | settings)

    def run(self, *arguments, **settings):
        return self.start(*arguments, **settings).wait()

    def wait_for_workers(self, name, count):
        async def all_have_joined():
            with suppress(FrontierError):
                async with attached(Settings({"REDIS_URL": self.redis.url}), name) as (controls, _):
                    return (await controls.status()).workers == count

        wait_until(lambda: asyncio.run(all_have_joined()), timeout=120)

    @property
    def records(self):
        return read_records(*self.files)


def hold(site, url):
    """Keep a page from answering until the event that is returned is set."""
    parts, released = urlsplit(url), threading.Event()
    key = next(key for key in (parts.hostname + parts.path, parts.path) if key in site.routes)
    reply = site.routes[key]

    async def route(request):
        while not released.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        return reply

    site.routes[key] = route
    return released
