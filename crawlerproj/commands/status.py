"""`status`: how far a crawl has come, and why it waits."""

import argparse
import asyncio
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from crawlerproj.cli.control_command import ControlCommand
from crawlerproj.cli.status_view import as_json, as_text
from crawlerproj.errors import InputError
from crawlerproj.frontier.protocol import Controls
from crawlerproj.worker.snapshot import Snapshot

HOSTS_SHOWN, HOSTS_MAX = 20, 1000
WATCH_SECONDS = 1


class Command(ControlCommand):
    """Show how far a crawl has come, and why it waits.

    Shows the URLs that are queued, in flight and done, the errors, the workers,
    the rate and the time left. The exit code is 1 where there is no such crawl.
    """

    example = "-s JOBDIR=job --hosts --watch"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--hosts",
            metavar="N",
            nargs="?",
            type=int,
            const=HOSTS_SHOWN,
            help=f"add the N hosts with most queued, and why each waits (default: {HOSTS_SHOWN})",
        )
        parser.add_argument("--watch", action="store_true", help="show it anew each second, until the crawl finishes")
        formats = parser.add_mutually_exclusive_group()
        formats.add_argument("--json", action="store_true", help="print one JSON object")
        formats.add_argument("--prometheus", action="store_true", help="print metrics in Prometheus's text format")

    def check_usage(self, args: list[str], opts: argparse.Namespace) -> None:
        super().check_usage(args, opts)
        if opts.hosts is not None and not 1 <= opts.hosts <= HOSTS_MAX:
            raise InputError(f"--hosts takes a number from 1 to {HOSTS_MAX:,}")
        if opts.watch and opts.prometheus:
            raise InputError("--watch cannot go with --prometheus; METRICS_PORT serves live metrics")

    async def act(self, frontier: Controls, opts: argparse.Namespace) -> None:
        take = partial(Snapshot.take, opts.crawl or "", frontier)
        if opts.prometheus:
            _print_metrics(await take(opts.hosts or 0))
            return
        view = as_json if opts.json else as_text
        with _display(is_live=opts.watch and not opts.json and sys.stdout.isatty()) as show:
            while True:
                snapshot = await take(opts.hosts or HOSTS_SHOWN)
                show(view(snapshot, with_hosts=bool(opts.hosts)))
                if snapshot.status.finished or not opts.watch:
                    return
                await asyncio.sleep(WATCH_SECONDS)


@contextmanager
def _display(*, is_live: bool) -> Iterator[Callable[[str], None]]:
    if not is_live:
        yield partial(print, flush=True)
        return
    from rich.live import Live
    from rich.text import Text

    with Live(auto_refresh=False) as live:
        yield lambda text: live.update(Text(text), refresh=True)


def _print_metrics(snapshot: Snapshot) -> None:
    from prometheus_client import generate_latest

    from crawlerproj.worker.metrics import CrawlCollector

    sys.stdout.buffer.write(generate_latest(CrawlCollector(lambda: snapshot)))
