"""`crawl`: URLs with the `links` spider, or any spider by its name."""

import argparse
import os
from difflib import get_close_matches

from scrapy import Spider

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.cli.running import add_workers_option, run_crawl
from crawlerproj.cli.spider_command import SpiderCommand, as_start
from crawlerproj.errors import FatalError, InputError
from crawlerproj.seeds.parsing import shown
from crawlerproj.spiders.params import LinksParams
from crawlerproj.text import PROGRAM, did_you_mean, say


class Command(BaseCommand, SpiderCommand):
    """Crawl sites, and write one record for each URL.

    Each URL may be a bare domain. Records go to standard output as JSON lines, or
    to the file of -o. SPIDER names a spider to run in place of links. The exit
    code is 0 where the crawl ran, 1 where it failed, and 2 for wrong input.
    """

    usage = "[options] [SPIDER] [URL...]"
    example = "https://example.org/ --depth 2 -o site.jsonl"
    table_name = "crawl"
    requires_project = True

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_workers_option(parser)

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        from crawlerproj.spiders.links import LinksSpider

        named, urls = self.spider_and_urls(args)
        spider, arguments = named or self.links_spider(), opts.spargs
        if issubclass(spider, LinksSpider):
            urls, arguments = self.with_config(urls, arguments)
            if urls:
                arguments["start"] = " ".join([arguments.get("start", ""), *map(as_start, urls)]).lstrip()
            if not (named or arguments.keys() & {"start", "seeds", "crawl"}):
                raise InputError(f"name a URL or a spider, as in: {PROGRAM} crawl {self.example}")
        elif urls or opts.links_options:
            raise InputError(f"{spider.name} is no subclass of links, so it takes only -a, and no URL or such option")
        elif unused := sorted(self.table.keys() & LinksParams.model_fields):
            say(f"warning: {spider.name} is no subclass of links, so [crawl] gives it no {', '.join(unused)}")
        workers = self.table.get("workers") if opts.workers is None else opts.workers
        if not run_crawl(self.crawler_process, spider, arguments, workers).answered:
            raise FatalError("no start URL answered; the crawl's records say why")
        return 0

    def spider_and_urls(self, args: list[str]) -> tuple[type[Spider] | None, list[str]]:
        spiders = self.crawler_process.spider_loader
        names = sorted(spiders.list())
        if len(named := [word for word in args if word in names]) > 1:
            raise InputError(f"name one spider, not {' and '.join(named)}")
        urls = [word for word in args if word not in names]
        for word in urls:
            if "://" not in word:
                _refuse_unless_domain(word, names)
        return spiders.load(named[0]) if named else None, urls


def _refuse_unless_domain(word: str, spiders: list[str]) -> None:
    """The name of a file, or of a mistyped spider, can be a stranger's domain."""
    if word.endswith(".py") or os.path.isfile(word):  # noqa: PTH113 (Path raises for a name too long)
        use = "runspider" if word.endswith(".py") else "crawl --seeds"
        raise InputError(f"{shown(word)} looks like a file: use `{PROGRAM} {use} FILE`, or put https:// before a site")
    try:
        as_start(word)
    except InputError as error:
        hint = did_you_mean(word, spiders, f"the spiders are: {', '.join(spiders) or 'none'}")
        raise InputError(f"{error}, nor a spider; {hint}") from None
    if near := get_close_matches(word, [name for name in spiders if "." in name], n=1, cutoff=0.8):
        raise InputError(f"there is no spider {shown(word)}; did you mean {near[0]}? Put https:// before a site")
