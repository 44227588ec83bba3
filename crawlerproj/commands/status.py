"""`status`: how far a shared crawl has come."""

import argparse
import asyncio
import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from scrapy.settings import Settings

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.config import uses_redis
from crawlerproj.errors import InputError

if TYPE_CHECKING:
    from crawlerproj.frontier.messages import Status


def check_usage(args: list[str], settings: Settings) -> None:
    """Refuse what no command on a shared crawl's state can work with."""
    if args:
        raise InputError("this command takes no arguments; name the crawl with --crawl NAME")
    if not uses_redis(settings):
        raise InputError("shared crawls are kept in Redis, and none is set: add -s REDIS_URL=redis://HOST:PORT")


class Command(BaseCommand):
    """Show how far a shared crawl has come.

    Shows the URLs that are queued, in flight and done, the hosts, the workers and
    the rate. The exit code is 1 where there is no such crawl.
    """

    usage = "--crawl NAME [--json] [options]"
    example = "--crawl big -s REDIS_URL=redis://localhost"
    requires_crawler_process = False
    settings: Settings

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--crawl", metavar="NAME", help="the crawl; without it, the error names those there are")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        # Scrapy imports every command on every run, so redis-py waits until here.
        from crawlerproj.frontier.redis.admin import read_status

        check_usage(args, self.settings)
        status = asyncio.run(read_status(self.settings, opts.crawl))
        if opts.json:
            print(json.dumps({"crawl": opts.crawl, **asdict(status), "rate": round(status.rate, 1)}))
        else:
            print(_table(opts.crawl, status))
        return 0


def _table(name: str, status: "Status") -> str:
    counts = {
        "queued": status.queued,
        "in_flight": status.in_flight,
        "done": status.done,
        "cut": status.cut,
        "hosts": status.hosts,
        "workers": status.workers,
    }
    rows = {
        "crawl": name,
        "state": "finished" if status.finished else "running" if status.workers else "waiting for workers",
        **{label: f"{count:,}" for label, count in counts.items()},
        "rate": f"{status.rate:,.1f} URLs/s",
    }
    return "\n".join(f"{label:<10} {value}" for label, value in rows.items())
