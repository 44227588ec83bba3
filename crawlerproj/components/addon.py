"""The add-on that holds all defaults and wires the components. Whatever a user sets wins over it."""

import logging
from importlib.util import find_spec
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings

from crawlerproj import __version__
from crawlerproj.components.logs import hide_secrets
from crawlerproj.escaping import PrintableRecord
from crawlerproj.options import check_settings, is_set, uses_redis

_OURS = "crawlerproj.components"

DEFAULTS: dict[str, Any] = {
    "USER_AGENT": f"crawlerproj/{__version__} (a polite crawler and link checker; obeys robots.txt)",
    "ROBOTSTXT_OBEY": True,
    "DEPTH_LIMIT": 3,
    "CONCURRENT_REQUESTS": 64,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 2,
    "DOWNLOAD_DELAY": 0.25,
    "DOWNLOAD_DELAY_JITTER": 0,
    "AUTOTHROTTLE_ENABLED": True,
    "AUTOTHROTTLE_START_DELAY": 1,
    "AUTOTHROTTLE_MAX_DELAY": 60,
    "AUTOTHROTTLE_TARGET_CONCURRENCY": 1,
    "HOST_WAIT_MAX": 120,
    "DOWNLOAD_TIMEOUT": 20,
    "DOWNLOAD_MAXSIZE": 16 * 1024 * 1024,
    "CHECK_MAXSIZE": 4 * 1024 * 1024,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "URLLENGTH_LIMIT": 4096,
    "TRAPS_ENABLED": True,
    "MAX_PAGES_PER_HOST": 0,
    "FRONTIER_LEASE_SECONDS": 60,
    "SCHEDULER_PERSIST": True,
    "MAX_IDLE_TIME_BEFORE_CLOSE": 0,
    "FEED_EXPORT_ENCODING": "utf-8",
    "PROGRESS_ENABLED": True,
    # Both open a port that runs code.
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    # For speed: a page gives one item, and finding versions or reading a callback's source takes long.
    "CONCURRENT_ITEMS": 1,
    "LOG_VERSIONS": [],
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}

ADDED: dict[str, dict[str, Any]] = {
    "DOWNLOADER_MIDDLEWARES": {
        f"{_OURS}.guard.Guard": 40,
        f"{_OURS}.robotstxt.RobotsTxt": 100,
        f"{_OURS}.identity.Identity": 400,
        f"{_OURS}.images.Images": 530,
        f"{_OURS}.redirects.Redirects": 540,
        f"{_OURS}.retry.Retry": 550,
        f"{_OURS}.cookies.Cookies": 700,
    },
    "SPIDER_MIDDLEWARES": {f"{_OURS}.starts.SpiderStarts": 10},
    "EXTENSIONS": {
        f"{_OURS}.throttle.Throttle": 0,
        f"{_OURS}.feeds.Feeds": 0,
        f"{_OURS}.feeds.Sinks": 0,
        f"{_OURS}.progress.Progress": 0,
    },
    "DOWNLOAD_HANDLERS": dict.fromkeys(("http", "https"), f"{_OURS}.download.HttpHandler"),
    "FEED_STORAGES": {
        **dict.fromkeys(("", "file"), f"{_OURS}.feed_storages.FileStorage"),
        "stdout": f"{_OURS}.feed_storages.StdoutStorage",
    },
    "FEED_EXPORTERS": {
        **dict.fromkeys(("jsonlines", "jsonl", "jl", "ndjson"), f"{_OURS}.exporters.JsonLinesExporter"),
        "csv": f"{_OURS}.exporters.CsvExporter",
    },
}

#: Scrapy's parts that ours replace or that have no place here, by the last word of their keys.
REMOVED = {
    "DOWNLOADER_MIDDLEWARES": {
        "CookiesMiddleware",
        "DefaultHeadersMiddleware",
        "DownloaderStats",
        "DownloadTimeoutMiddleware",
        "HttpAuthMiddleware",
        "HttpCompressionMiddleware",
        "HttpProxyMiddleware",
        "MetaRefreshMiddleware",
        "OffsiteMiddleware",
        "RedirectMiddleware",
        "RetryMiddleware",
        "RobotsTxtMiddleware",
        "UserAgentMiddleware",
    },
    "SPIDER_MIDDLEWARES": {
        "DepthMiddleware",
        "HttpErrorMiddleware",
        "MetaCopyDetectionMiddleware",
        "RefererMiddleware",
        "StartSpiderMiddleware",
        "UrlLengthMiddleware",
    },
    # SpiderState would keep a pickle in JOBDIR, which a kill can leave unreadable.
    "EXTENSIONS": {"AutoThrottle", "FeedExporter", "SpiderState"},
    "DOWNLOAD_HANDLERS": {"data", "file", "ftp", "s3"},
}
#: Parts that are removed while their setting is off, because importing them takes a quarter of the start-up time.
OPTIONAL = {
    "HttpCacheMiddleware": "HTTPCACHE_ENABLED",
    "RemoteControl": "REMOTE_CONTROL_ENABLED",
    "TelnetConsole": "TELNETCONSOLE_ENABLED",
}


class Addon:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        # Other spiders in the project, `scrapy shell`'s for one, keep Scrapy's own parts.
        if not hasattr(crawler.spider, "orders"):
            raise NotConfigured
        return cls(crawler)

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        settings.setdict(DEFAULTS, "addon")
        if find_spec("uvloop") and settings.getpriority("TWISTED_REACTOR") == 0:
            settings.set("ASYNCIO_EVENT_LOOP", "uvloop.Loop", "addon")
        if settings["LOG_FILE"]:
            settings.set("LOG_LEVEL", "INFO", "addon")
        elif not is_set(settings, "LOG_LEVEL"):
            settings.setdict({"LOG_LEVEL": "WARNING", "LOG_FORMAT": "%(levelname)s: %(message)s"}, "addon")

    def update_settings(self, settings: BaseSettings) -> None:
        settings.setdict(DEFAULTS, "addon")
        check_settings(settings)
        is_shared = uses_redis(settings)
        parts = {
            "SCHEDULER": "shared.RedisScheduler" if is_shared else "scheduler.FrontierScheduler",
            "DUPEFILTER_CLASS": "shared.RedisDupeFilter" if is_shared else "dupefilter.FrontierDupeFilter",
            "DOWNLOADER": "downloader.LeaseDownloader",
            "LOG_FORMATTER": "logs.QuietFormatter",
        }
        settings.setdict({name: f"{_OURS}.{path}" for name, path in parts.items()}, "addon")
        # Into the base tables, since a table given with -s replaces the whole of the user's.
        unused = {part for part, switch in OPTIONAL.items() if not settings.getbool(switch)}
        for name, added in ADDED.items():
            table, removed = settings[f"{name}_BASE"], REMOVED.get(name, set()) | unused
            for key in [key for key in table if str(key).rpartition(".")[2] in removed]:
                del table[key]
            table.update(added, "addon")
        if not (settings.getdict("FEEDS") or settings["FEED_URI"]):
            settings.set("FEEDS", {"stdout:": {"format": "jsonlines"}}, settings.getpriority("FEEDS") or "addon")
        logging.getLogger("scrapy.crawler").addFilter(hide_secrets)
        logging.setLogRecordFactory(PrintableRecord)
