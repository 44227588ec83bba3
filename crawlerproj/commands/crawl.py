"""`scrapy crawl`, with exit codes that mean something and errors of one line."""

import argparse

from scrapy import Spider
from scrapy.commands import ScrapyHelpFormatter, crawl

from crawlerproj.cli.base_commands import BaseCommand, RunSpiderCommand
from crawlerproj.cli.running import run_crawl
from crawlerproj.errors import FatalError, InputError
from crawlerproj.spiders.params import LinksParams


class _Formatter(ScrapyHelpFormatter, argparse.RawDescriptionHelpFormatter):
    """Keeps the lines of the list of arguments apart."""


class Command(BaseCommand, RunSpiderCommand, crawl.Command):
    def long_desc(self) -> str:
        return "Run a spider, as in: scrapy crawl links -a start=URL"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.formatter_class = _Formatter
        parser.epilog = "\n".join(["The arguments of links, given with -a:", *LinksParams.described()])

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        if unknown := [word for word in args if word.startswith("-")]:
            raise InputError(f"unknown option {unknown[0]}")
        if len(args) != 1:
            raise InputError("name one spider, and give its arguments with -a: scrapy crawl links -a start=URL")
        if not run_crawl(self.crawler_process, self.spider_named(args[0]), opts.spargs).answered:
            raise FatalError("no start URL answered; the crawl's records say why")
        return 0

    def spider_named(self, name: str) -> str | type[Spider]:
        return name
