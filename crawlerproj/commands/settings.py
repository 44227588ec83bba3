"""`settings`, with the defaults that a crawl has."""

import argparse

from scrapy.commands import settings

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.config import defaults


class Command(BaseCommand, settings.Command):
    """Print the value that a setting has in a crawl."""

    usage = "--get SETTING [options]"
    default_settings = defaults(links=True)

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        settings.Command.run(self, args, opts)
        return 0
