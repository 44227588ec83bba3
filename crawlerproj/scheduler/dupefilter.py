"""The dupefilter for a spider's own requests.

The seen set is the frontier's, because marking a URL and queuing it have to be one step. What is left to do here is to
spare the frontier the repeats that this process can tell by itself.
"""

import logging
from typing import Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter

from crawlerproj.extensions.component import worker_of
from crawlerproj.frontier.messages import Entry

logger = logging.getLogger(__name__)

#: The key in `Request.meta` under which the scheduler shows the dupefilter a request's entry.
ENTRY = "_entry"


class FrontierDupeFilter(BaseDupeFilter):
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = worker_of(crawler)
        self.debug = crawler.settings.getbool("DUPEFILTER_DEBUG")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def request_seen(self, request: Request) -> bool:
        entry: Entry = request.meta[ENTRY]
        return self._worker.discovery.is_repeat(entry)

    def log(self, request: Request, spider: Spider) -> None:
        self._crawler.stats.inc_value("dupefilter/filtered")
        if self.debug:
            logger.debug("Filtered duplicate request: %s", request)
