"""Keeping Scrapy's log cheap and free of secrets."""

import logging
import re
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.logformatter import LogFormatter

_SECRET_SETTING = re.compile(r"('\w*(?:PASS|PASSWORD|SECRET|TOKEN|KEY)\w*':\s+).*?(?=,\n '[A-Z]|\}$)", re.DOTALL)


class QuietFormatter(LogFormatter):
    """Makes no line for each response and item unless someone will see it. Scrapy makes them and then drops them."""

    _is_verbose = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        formatter = cls()
        formatter._is_verbose = crawler.settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG)
        return formatter

    def crawled(self, request: Request, response: Response, spider: Spider) -> Any:
        return super().crawled(request, response, spider) if self._is_verbose else None

    def scraped(self, item: Any, response: Any, spider: Spider) -> Any:
        return super().scraped(item, response, spider) if self._is_verbose else None


def hide_secrets(record: logging.LogRecord) -> bool:
    """A log filter for Scrapy's list of overridden settings, which would show HTTPAUTH_PASS."""
    if isinstance(record.args, dict) and isinstance(settings := record.args.get("settings"), str):
        record.args = record.args | {"settings": _SECRET_SETTING.sub(r"\1'…'", settings)}
    return True
