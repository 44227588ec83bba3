"""The add-on that sets the defaults and wires the components. Whatever a user sets wins over it."""

import logging
from importlib.util import find_spec
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlerproj.config import check_settings, defaults, is_set, uses_redis
from crawlerproj.config.warnings import watch
from crawlerproj.errors import InputError
from crawlerproj.extensions.logformatter import hide_secrets
from crawlerproj.extensions.setting_warnings import SettingWarnings
from crawlerproj.text import PrintableRecord
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)

_OURS = "crawlerproj"

#: scrapy-redis's own classes, which stand for ours.
_FROM_SCRAPY_REDIS = ("scrapy_redis.scheduler.Scheduler", "scrapy_redis.dupefilter.RFPDupeFilter")

ADDED: dict[str, dict[str, Any]] = {
    "DOWNLOADER_MIDDLEWARES": {
        f"{_OURS}.downloadermiddlewares.preflight.PreflightMiddleware": 40,
        f"{_OURS}.downloadermiddlewares.crawled_sites.CrawledSitesMiddleware": 50,
        f"{_OURS}.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": 100,
        f"{_OURS}.downloadermiddlewares.headers.HeadersMiddleware": 400,
        f"{_OURS}.downloadermiddlewares.exif.ExifMiddleware": 530,
        f"{_OURS}.downloadermiddlewares.redirect.RedirectMiddleware": 540,
        f"{_OURS}.downloadermiddlewares.retry.RetryMiddleware": 550,
        f"{_OURS}.downloadermiddlewares.cookies.CookiesMiddleware": 700,
    },
    "SPIDER_MIDDLEWARES": {f"{_OURS}.spidermiddlewares.start_requests.StartRequestsMiddleware": 10},
    "EXTENSIONS": {
        f"{_OURS}.extensions.throttle.Throttle": 0,
        f"{_OURS}.extensions.feedexport.Feeds": 0,
        f"{_OURS}.extensions.sinks.Sinks": 0,
        f"{_OURS}.extensions.progress.ProgressLine": 0,
    },
    "DOWNLOAD_HANDLERS": dict.fromkeys(("http", "https"), f"{_OURS}.downloader.http_handler.HttpHandler"),
    "FEED_STORAGES": {
        **dict.fromkeys(("", "file"), f"{_OURS}.extensions.feed_storages.FileStorage"),
        "stdout": f"{_OURS}.extensions.feed_storages.StdoutStorage",
    },
    "FEED_EXPORTERS": {
        **dict.fromkeys(("jsonlines", "jsonl", "jl", "ndjson"), f"{_OURS}.output.exporters.JsonLinesExporter"),
        "csv": f"{_OURS}.output.exporters.CsvExporter",
    },
}

#: Scrapy's parts that ours replace or that have no place here, by the last word of their keys.
REMOVED = {
    "DOWNLOADER_MIDDLEWARES": {
        "CookiesMiddleware",
        "DefaultHeadersMiddleware",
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
    "DownloaderStats": "DOWNLOADER_STATS",
    "HttpCacheMiddleware": "HTTPCACHE_ENABLED",
    "RemoteControl": "REMOTE_CONTROL_ENABLED",
    "TelnetConsole": "TELNETCONSOLE_ENABLED",
}


class Addon:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        # Other spiders in the project, `scrapy shell`'s for one, keep Scrapy's own parts.
        is_on_frontier = Worker.of(crawler).arguments is not None
        SettingWarnings(crawler, is_on_frontier=is_on_frontier)
        if not is_on_frontier:
            raise NotConfigured
        return cls()

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        watch(settings)
        if find_spec("uvloop") and settings.getpriority("TWISTED_REACTOR") == 0:
            settings.set("ASYNCIO_EVENT_LOOP", "uvloop.Loop", "addon")
        if settings["LOG_FILE"]:
            settings.set("LOG_LEVEL", "INFO", "addon")
        elif not is_set(settings, "LOG_LEVEL"):
            settings.setdict({"LOG_LEVEL": "WARNING", "LOG_FORMAT": "%(levelname)s: %(message)s"}, "addon")

    def update_settings(self, settings: BaseSettings) -> None:
        settings.setdict(defaults(links=False), "addon")
        check_settings(settings)
        is_shared = uses_redis(settings)
        parts = {
            "SCHEDULER": "scheduler.scrapy_redis.RedisScheduler"
            if is_shared
            else "scheduler.embedded.FrontierScheduler",
            "DUPEFILTER_CLASS": "scheduler.scrapy_redis.RedisDupeFilter"
            if is_shared
            else "scheduler.dupefilter.FrontierDupeFilter",
            "DOWNLOADER": "downloader.lease_downloader.LeaseDownloader",
            "LOG_FORMATTER": "extensions.logformatter.QuietFormatter",
        }
        settings.setdict({name: f"{_OURS}.{path}" for name, path in parts.items()}, "addon")
        for name in ("SCHEDULER", "DUPEFILTER_CLASS"):
            if is_shared and settings[name] in _FROM_SCRAPY_REDIS:
                settings.set(name, f"{_OURS}.{parts[name]}", "cmdline")
        for name in ("SCHEDULER", "DOWNLOADER"):
            if not _extends(settings, name, f"{_OURS}.{parts[name]}"):
                raise InputError(f"setting {name} must be {_OURS}.{parts[name]} or a subclass; unset it to use that")
        if not _extends(settings, "DUPEFILTER_CLASS", f"{_OURS}.scheduler.dupefilter.FrontierDupeFilter"):
            logger.warning(
                "setting DUPEFILTER_CLASS has no effect: it is no subclass of FrontierDupeFilter, "
                "and the frontier drops repeated requests"
            )
            settings.set("DUPEFILTER_CLASS", f"{_OURS}.{parts['DUPEFILTER_CLASS']}", "cmdline")
        # Into the base tables, since a table given with -s replaces the whole of the user's.
        unused = {part for part, switch in OPTIONAL.items() if not settings.getbool(switch)}
        for name, added in ADDED.items():
            table, removed = settings[f"{name}_BASE"], REMOVED.get(name, set()) | unused
            for key in [key for key in table if str(key).rpartition(".")[2] in removed]:
                del table[key]
            table.update(added, "addon")
        # With TWISTED_REACTOR_ENABLED off, Scrapy later puts a handler of its own in the base table.
        for scheme, handler in ADDED["DOWNLOAD_HANDLERS"].items():
            settings["DOWNLOAD_HANDLERS"].setdefault(scheme, handler, "cmdline")
        if not (settings.getdict("FEEDS") or settings["FEED_URI"]):
            settings.set("FEEDS", {"stdout:": {"format": "jsonlines"}}, settings.getpriority("FEEDS") or "addon")
        logging.getLogger("scrapy.crawler").addFilter(hide_secrets)
        logging.setLogRecordFactory(PrintableRecord)


class ProjectAddon(Addon):
    """For this project's own settings: its other spiders get the polite defaults of `links` too."""

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        super().update_pre_crawler_settings(settings)
        # These two would weaken Scrapy's own components.
        kept = ("DOWNLOAD_FAIL_ON_DATALOSS", "DOWNLOADER_STATS")
        settings.setdict({name: value for name, value in defaults(links=True).items() if name not in kept}, "addon")


def _extends(settings: BaseSettings, name: str, ours: str) -> bool:
    """Tell whether a setting names one of our classes or a subclass of it."""
    try:
        # Not issubclass(), for which anything with a scheduler's methods is a subclass of every scheduler.
        return load_object(ours) in load_object(settings[name]).__mro__
    except (AttributeError, ImportError, NameError, TypeError, ValueError) as error:
        raise InputError(f"setting {name} names no class: {error}") from None
