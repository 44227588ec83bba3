"""The base of the commands that look at a crawl or steer it, whether it is running or not."""

import argparse
import asyncio
from abc import abstractmethod

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.errors import InputError
from crawlerproj.frontier.messages import Definition
from crawlerproj.frontier.opening import attached
from crawlerproj.frontier.protocol import Controls
from crawlerproj.text import standard_output
from crawlerproj.urls import host_of, normalize

CRAWL = "(--crawl NAME | -s JOBDIR=FOLDER)"


class ControlCommand(BaseCommand):
    usage = f"{CRAWL} [options]"
    requires_crawler_process = False
    definition: Definition

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--crawl", metavar="NAME", help="the crawl in Redis; without it, the error names those there are"
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        self.check_usage(args, opts)
        with standard_output():
            asyncio.run(self._attach_and_act(opts))
        return 0

    def check_usage(self, args: list[str], opts: argparse.Namespace) -> None:
        if args:
            raise InputError("this command takes no arguments; name the crawl with --crawl NAME or -s JOBDIR=FOLDER")

    @abstractmethod
    async def act(self, frontier: Controls, opts: argparse.Namespace) -> None: ...

    @property
    def is_plain(self) -> bool:
        return self.definition.barrier == "none"

    def host_name(self, text: str) -> str:
        """Return the frontier's name for a host that is given in any spelling, with a port, or by a URL."""
        if url := normalize(text if "://" in text else f"http://{text}") or normalize(f"http://[{text}]"):
            return host_of(url).strip("[]") if self.is_plain else host_of(url)
        if self.is_plain and text:
            return text.lower()  # A download_slot can be any text.
        raise InputError(f"{text.rpartition('@')[2]!r} is no host name")

    async def _attach_and_act(self, opts: argparse.Namespace) -> None:
        async with attached(self.settings, opts.crawl) as (frontier, self.definition):
            await self.act(frontier, opts)
