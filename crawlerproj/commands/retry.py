"""`retry`: queue a crawl's failed requests again."""

import argparse
import asyncio
from collections import Counter
from pathlib import Path
from typing import get_args
from urllib.parse import urlsplit

from scrapy.settings import Settings

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.config import uses_redis
from crawlerproj.errors import ErrorKind, FrontierError, InputError
from crawlerproj.frontier.messages import Batch
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.frontier.sqlite import SqliteFrontier
from crawlerproj.job.entry_state import EntryState
from crawlerproj.records import Record
from crawlerproj.text import counted, printable, say

_MAY_PASS = ("dns_failed", "failed", "given_up", "protocol", "refused", "timeout")


class Command(BaseCommand):
    """Queue a spider's failed requests again.

    Takes those that may succeed next time: the spider or a pipeline raised, the
    network failed, or the status was 408, 429 or 5xx. The spider's own command
    then fetches them. The exit code is 1 where there is no such crawl.
    """

    usage = "(--crawl NAME | -s JOBDIR=FOLDER) [options]"
    example = "-s JOBDIR=jobs/shop --error timeout"
    requires_crawler_process = False
    settings: Settings

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--crawl", metavar="NAME", help="the shared crawl; as a rule it has its spider's name")
        parser.add_argument(
            "--error",
            metavar="KIND",
            action="append",
            choices=get_args(ErrorKind),
            help="take all failures of this kind, and only those (may be repeated)",
        )
        parser.add_argument("--host", metavar="NAME", help="take only those on this host")
        parser.add_argument("--list", action="store_true", help="show them with their causes, and queue none")

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        if args:
            raise InputError("this command takes no arguments; name the crawl with --crawl NAME or -s JOBDIR=FOLDER")
        asyncio.run(self._retry(opts))
        return 0

    async def _retry(self, opts: argparse.Namespace) -> None:
        frontier = await self._frontier(opts.crawl)
        if (membership := await frontier.join(None)) is None:
            raise FrontierError("there is no such crawl")
        taken, left = 0, Counter[str]()
        try:
            if membership.definition.barrier != "none":
                raise InputError("only a plain spider's failed requests are kept, and this is a crawl of links")
            async for some in frontier.failures():
                batch = Batch()
                for kept in some:
                    record = EntryState.unpack(kept.entry.extra).failure
                    assert record is not None
                    if not _is_chosen(record, opts):
                        left[str(record["error"])] += 1
                    elif opts.list:
                        print(printable(f"{record['url']}  {record['error']}: {record['error_detail']}"))
                    else:
                        batch.retries.append(kept)
                await frontier.exchange(batch)
                taken += len(batch.retries)
        finally:
            await frontier.leave()
        if not opts.list:
            say(f"Queued {counted(taken, 'request')} again." + " Run the spider to fetch them." * bool(taken))
        if left:
            say(f"Not taken: {', '.join(f'{count:,} {kind}' for kind, count in left.most_common())} (see --error)")

    async def _frontier(self, name: str | None) -> Frontier:
        if uses_redis(self.settings):
            from crawlerproj.frontier.redis import RedisFrontier, admin

            await admin.read_status(self.settings, name)  # Its error names the crawls that there are.
            return RedisFrontier.from_settings(self.settings, name or "", loader=True)
        if not (folder := self.settings["JOBDIR"]) or name:
            raise InputError("name the crawl with -s JOBDIR=FOLDER, or with --crawl NAME and -s REDIS_URL=…")
        if not (path := Path(folder, "frontier.sqlite")).is_file():
            raise FrontierError(f"{folder} holds no crawl")
        return SqliteFrontier(path)


def _is_chosen(record: Record, opts: argparse.Namespace) -> bool:
    if opts.host and urlsplit(record["url"]).hostname != opts.host.lower():
        return False
    if opts.error:
        return record["error"] in opts.error
    status = record["status"] or 0
    return record["error"] in _MAY_PASS or status in (408, 429) or status >= 500
