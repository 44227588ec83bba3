"""The generic spider."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from functools import cached_property
from types import new_class
from typing import Any, Self, cast

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object
from scrapy_spider_metadata import Args

from crawlerproj.addon import Addon, quieten_log
from crawlerproj.config import check_settings, defaults
from crawlerproj.config.warnings import watch
from crawlerproj.spiders.lone_page import read_alone
from crawlerproj.spiders.params import LinksParams
from crawlerproj.spiders.reader import Reader
from crawlerproj.urls import origin_of
from crawlerproj.worker.crawl_arguments import CrawlArguments
from crawlerproj.worker.worker import Worker

#: scrapyd adds these to every job.
_SCRAPYD_ARGUMENTS = ("_job", "_version")


class LinksSpider(Args[LinksParams], Spider):
    """Follows links from its starts, and gives one record for each URL. docs/extending.md shows how to subclass it."""

    name = "links"
    metadata = {"title": "Links", "description": "Follows links politely, and gives one record for each URL."}
    #: A subclass with arguments of its own names its subclass of LinksParams here.
    params: type[LinksParams] = LinksParams

    def __init__(self, name: str | None = None, **arguments: Any) -> None:
        job = {key: arguments.pop(key) for key in _SCRAPYD_ARGUMENTS if key in arguments}
        # Neither base class may see the arguments: both would let `start` overwrite the method of that name.
        Spider.__init__(self, name, **job)
        self.args = self.params.parse(arguments)

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        settings.setdict(defaults(links=True), "addon")
        super().update_settings(settings)
        quieten_log(settings)
        watch(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        # For use in other projects. Not in `update_settings`, whose changes to a table Scrapy's commands undo.
        if not any(issubclass(load_object(addon), Addon) for addon in crawler.settings.getdict("ADDONS")):
            crawler.settings["ADDONS"][Addon] = 0
        check_settings(crawler.settings)
        spider = super().from_crawler(crawler, *args, **arguments)
        if spider.start_urls and not (spider.args.start or spider.args.seeds):
            spider._fill_in({"start": spider.start_urls})
        starts = spider.args.start_seeds()
        worker = Worker.of(crawler)
        worker.credentials = {origin_of(seed.url): seed.credentials for seed in starts if seed.credentials}
        worker.arguments = CrawlArguments(
            requested=spider.args.offer(crawler.settings, spider.name),
            name=spider.args.crawl,
            starts=starts,
            seeds=spider.args.seeds,
            column=spider.args.column,
            spider_started=None if cls.start is LinksSpider.start else asyncio.Event(),
            adopt=spider._fill_in,
            has_own_parse=cls.parse is not LinksSpider.parse,
        )
        return spider

    @classmethod
    def get_param_schema(cls, normalize: bool = False) -> dict[Any, Any]:
        declared: Any = new_class("Declared", (cast("Any", Args)[cls.params],))
        return cast("dict[Any, Any]", declared.get_param_schema(normalize))

    async def start(self) -> AsyncIterator[Any]:
        """Give nothing: the starts go to the frontier directly."""
        return
        yield

    def parse(self, response: Response, **arguments: Any) -> Iterator[Any]:
        """Give the record of a final response, of any status and type, and take up its links."""
        if not self._reader.worker.has_begun:
            read_alone(self._reader.worker, response)
        yield self._reader.record(response)

    def _fill_in(self, arguments: dict[str, Any]) -> None:
        """Take on arguments that were not given."""
        if arguments:
            self.args = self.params.parse(arguments | self.args.model_dump(exclude_unset=True, exclude_none=True))

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.crawler)
