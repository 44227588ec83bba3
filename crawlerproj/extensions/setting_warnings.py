"""Telling a crawl's user which settings have no effect, as soon as that is certain."""

import logging
from collections.abc import Callable, Iterable

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawlerproj.config import warnings

logger = logging.getLogger(__name__)


class SettingWarnings:
    def __init__(self, crawler: Crawler, known: Callable[[BaseSettings], Iterable[str]]) -> None:
        self._settings = crawler.settings
        self._known = known
        self._told: set[str] = set()
        warnings.watch(crawler.settings)
        # Nothing else holds it. With `weak=False`, PyDispatcher can print a traceback as Python exits.
        vars(crawler)["crawlerproj_setting_warnings"] = self
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._closed, signals.spider_closed)

    def _opened(self, spider: Spider) -> None:
        # A user's own code may read a setting at any time.
        is_users = type(spider).__module__ != "crawlerproj.spiders.links"
        may_yet_be_read = is_users or bool(warnings.own_components(self._settings))
        self._tell(*self._known(self._settings), *warnings.unknown(self._settings, may_yet_be_read=may_yet_be_read))

    def _closed(self) -> None:
        self._tell(*warnings.unknown(self._settings))

    def _tell(self, *lines: str) -> None:
        for line in lines:
            if line not in self._told:
                self._told.add(line)
                logger.warning("%s", line)
