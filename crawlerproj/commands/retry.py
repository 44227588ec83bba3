"""`retry`: queue a crawl's failed URLs again."""

import argparse
from collections import Counter
from typing import get_args
from urllib.parse import urlsplit

from crawlerproj.cli.control_command import ControlCommand
from crawlerproj.errors import ErrorKind, reading_state
from crawlerproj.frontier.messages import Batch, Kept
from crawlerproj.frontier.protocol import Controls
from crawlerproj.job.entry_state import EntryState
from crawlerproj.records import Record
from crawlerproj.text import counted, printable, say
from crawlerproj.worker.failures import may_pass, withdrawals


class Command(ControlCommand):
    """Queue a crawl's failed URLs again.

    Takes those that may succeed next time: the network or the spider failed, the
    host was given up or blocked, or the status was 408, 429 or 5xx. Running
    workers then fetch them, or else the crawl's own command does.
    """

    example = "-s JOBDIR=job --error timeout"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--error",
            metavar="KIND",
            action="append",
            choices=get_args(ErrorKind),
            help="take all kept failures of this kind, and only those (may be repeated)",
        )
        parser.add_argument("--host", metavar="NAME", help="take only those on this host")
        parser.add_argument("--list", action="store_true", help="show them with their causes, and queue none")

    async def act(self, frontier: Controls, opts: argparse.Namespace) -> None:
        host = None if opts.host is None else self.host_name(opts.host)
        blocked = {name for name, control in (await frontier.controls()).items() if control.is_blocked}
        taken, left, has_any = 0, Counter[str](), False
        async for some in frontier.failures():
            chosen = []
            for kept in some:
                record = _failure_of(kept)
                if host not in (None, kept.entry.host, self.is_plain and urlsplit(record["url"]).hostname):
                    continue
                has_any = True
                if not (record["error"] in opts.error if opts.error else may_pass(record)):
                    left[f"{record['error']} (see --error)"] += 1
                elif opts.list:
                    print(printable(f"{record['url']}  {record['error']}: {record['error_detail']}"))
                elif kept.entry.host in blocked:
                    left["on blocked hosts (see host --reset)"] += 1
                else:
                    chosen.append(kept)
            taken += await self._queue(frontier, chosen)
        if not opts.list:
            onward = "" if not taken or (await frontier.status()).workers else " The crawl's own command fetches them."
            say(f"Queued {counted(taken, 'request')} again.{onward}")
        if not has_any:
            where = f" on {host}" if host else ""
            say(printable(f"The crawl has kept no failure{where}. It keeps only those that trying again may mend."))
        if left:
            say(f"Not taken: {', '.join(f'{count:,} {kind}' for kind, count in left.most_common())}")

    async def _queue(self, frontier: Controls, failures: list[Kept]) -> int:
        if failures:
            hosts = set() if self.is_plain else {kept.entry.host for kept in failures}
            notes = [note for host in hosts for note in await withdrawals(frontier, host)]
            await frontier.exchange(Batch(notes=notes, retries=failures))
        return len(failures)


def _failure_of(kept: Kept) -> Record:
    with reading_state("a kept failure"):
        if (record := EntryState.unpack(kept.entry.extra).failure) is None:
            raise ValueError("it has no record")
    return record
