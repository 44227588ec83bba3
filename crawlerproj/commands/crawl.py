"""`scrapy crawl`, with exit codes that mean something and errors of one line."""

import argparse

from scrapy import Spider
from scrapy.commands import crawl

from crawlerproj.command import BaseCommand, RunSpiderCommand
from crawlerproj.errors import FatalError, InputError
from crawlerproj.running import run_crawl


class Command(BaseCommand, RunSpiderCommand, crawl.Command):
    def long_desc(self) -> str:
        from crawlerproj.spiders.params import LinksParams

        arguments = " ".join(f"{name}: {field.description}" for name, field in LinksParams.model_fields.items())
        return f"Run a spider: scrapy crawl links -a start=URL. The -a arguments of links are these. {arguments}"

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        if unknown := [word for word in args if word.startswith("-")]:
            raise InputError(f"unknown option {unknown[0]}")
        if len(args) != 1:
            raise InputError("name one spider, and give its arguments with -a: scrapy crawl links -a start=URL")
        if not run_crawl(self.crawler_process, self.spider_named(args[0]), opts.spargs).answered:
            raise FatalError("no start URL answered; the records say why")
        return 0

    def spider_named(self, name: str) -> str | type[Spider]:
        return name
