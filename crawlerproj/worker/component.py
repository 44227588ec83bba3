"""The base of the classes that plug into Scrapy."""

from typing import ClassVar, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.worker.worker import Worker


class Component:
    """Scrapy builds one with `from_crawler`. All that a crawler's components share is in its `worker`."""

    #: The setting that turns it on, if there is one.
    enabled_by: ClassVar[str | None] = None

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.worker = Worker.of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if cls.enabled_by and not getattr(Worker.of(crawler).config, cls.enabled_by):
            raise NotConfigured
        return cls(crawler)
