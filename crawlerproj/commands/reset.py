"""`reset`: delete one shared crawl's state."""

import argparse
import asyncio

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.config import uses_redis
from crawlerproj.errors import InputError
from crawlerproj.text import say


class Command(BaseCommand):
    """Delete a shared crawl's state.

    Deletes one crawl's queue, seen set and set of published URLs from Redis, and
    nothing else. Workers that are still running stop with an error. The exit code
    is 1 where there is no such crawl.
    """

    usage = "--crawl NAME [options]"
    example = "--crawl big -s REDIS_URL=redis://localhost"
    requires_crawler_process = False

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--crawl", metavar="NAME", help="the crawl; without it, the error names those there are")

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        # Scrapy imports every command on every run, so redis-py waits until here.
        from crawlerproj.frontier.redis.admin import reset

        if args:
            raise InputError("this command takes no arguments; name the crawl with --crawl NAME")
        if not uses_redis(self.settings):
            raise InputError("shared crawls are kept in Redis, and none is set: add -s REDIS_URL=redis://HOST:PORT")
        asyncio.run(reset(self.settings, opts.crawl))
        say(f"Deleted crawl {opts.crawl!r}.")
        return 0
