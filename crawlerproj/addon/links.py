"""The components of the `links` spider and its subclasses, which replace most of Scrapy's."""

import logging
from typing import Any

from scrapy import Spider
from scrapy.settings import BaseSettings

from crawlerproj.addon.tables import FEED_STORAGES, OURS, change_base_table, extends, print_items
from crawlerproj.config import check_settings, defaults, uses_redis
from crawlerproj.errors import InputError

logger = logging.getLogger(__name__)


#: scrapy-redis's own classes, which stand for ours.
_FROM_SCRAPY_REDIS = ("scrapy_redis.scheduler.Scheduler", "scrapy_redis.dupefilter.RFPDupeFilter")

ADDED: dict[str, dict[str, Any]] = {
    "DOWNLOADER_MIDDLEWARES": {
        f"{OURS}.recrawl.middleware.RecrawlMiddleware": 30,
        f"{OURS}.downloadermiddlewares.preflight.PreflightMiddleware": 40,
        f"{OURS}.downloadermiddlewares.crawled_sites.CrawledSitesMiddleware": 50,
        f"{OURS}.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": 100,
        f"{OURS}.downloadermiddlewares.headers.HeadersMiddleware": 400,
        f"{OURS}.downloadermiddlewares.text.TextMiddleware": 500,
        f"{OURS}.downloadermiddlewares.exif.ExifMiddleware": 530,
        f"{OURS}.downloadermiddlewares.redirect.RedirectMiddleware": 540,
        f"{OURS}.downloadermiddlewares.render.RenderMiddleware": 545,
        f"{OURS}.downloadermiddlewares.retry.RetryMiddleware": 550,
        f"{OURS}.downloadermiddlewares.cookies.CookiesMiddleware": 700,
        f"{OURS}.downloadermiddlewares.shared_downloads.SharedDownloadsMiddleware": 950,
    },
    "SPIDER_MIDDLEWARES": {f"{OURS}.spidermiddlewares.start_requests.StartRequestsMiddleware": 10},
    "EXTENSIONS": {
        f"{OURS}.extensions.throttle.Throttle": 0,
        f"{OURS}.extensions.feedexport.Feeds": 0,
        f"{OURS}.extensions.sinks.Sinks": 0,
        f"{OURS}.extensions.progress.ProgressLine": 0,
        f"{OURS}.extensions.metrics.MetricsPort": 0,
        f"{OURS}.extensions.ending.Ending": 0,
    },
    "DOWNLOAD_HANDLERS": dict.fromkeys(("http", "https"), f"{OURS}.downloader.http_handler.HttpHandler"),
    "FEED_STORAGES": FEED_STORAGES,
    "FEED_EXPORTERS": {
        **dict.fromkeys(("jsonlines", "jsonl", "jl", "ndjson"), f"{OURS}.output.exporters.JsonLinesExporter"),
        "csv": f"{OURS}.output.exporters.CsvExporter",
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


def wire_links(settings: BaseSettings, spider: Spider) -> None:
    settings.setdict(defaults(links=False), "addon")
    check_settings(settings)
    is_shared = uses_redis(settings)
    parts = {
        "SCHEDULER": "scheduler.scrapy_redis.RedisScheduler" if is_shared else "scheduler.embedded.FrontierScheduler",
        "DUPEFILTER_CLASS": "scheduler.scrapy_redis.RedisDupeFilter"
        if is_shared
        else "scheduler.dupefilter.FrontierDupeFilter",
        "DOWNLOADER": "downloader.lease_downloader.LeaseDownloader",
        "ITEM_PROCESSOR": "extensions.item_pipelines.ItemPipelines",
        "LOG_FORMATTER": "extensions.logformatter.QuietFormatter",
        "STATS_CLASS": "extensions.stats.Stats",
    }
    settings.setdict({name: f"{OURS}.{path}" for name, path in parts.items()}, "addon")
    for name in ("SCHEDULER", "DUPEFILTER_CLASS"):
        if is_shared and settings[name] in _FROM_SCRAPY_REDIS:
            settings.set(name, f"{OURS}.{parts[name]}", "cmdline")
    for name in ("SCHEDULER", "DOWNLOADER"):
        if not extends(settings, name, f"{OURS}.{parts[name]}"):
            raise InputError(f"setting {name} must be {OURS}.{parts[name]} or a subclass; unset it to use that")
    if not extends(settings, "DUPEFILTER_CLASS", f"{OURS}.scheduler.dupefilter.FrontierDupeFilter"):
        logger.warning(
            "setting DUPEFILTER_CLASS has no effect: it is no subclass of FrontierDupeFilter, "
            "and the frontier drops repeated requests"
        )
        settings.set("DUPEFILTER_CLASS", f"{OURS}.{parts['DUPEFILTER_CLASS']}", "cmdline")
    unused = {part for part, switch in OPTIONAL.items() if not settings.getbool(switch)}
    unused |= set() if getattr(spider, "allowed_domains", None) else {"OffsiteMiddleware"}
    for name, added in ADDED.items():
        change_base_table(settings, name, added, REMOVED.get(name, set()) | unused)
    # With TWISTED_REACTOR_ENABLED off, Scrapy later puts a handler of its own in the base table.
    for scheme, handler in ADDED["DOWNLOAD_HANDLERS"].items():
        settings["DOWNLOAD_HANDLERS"].setdefault(scheme, handler, "cmdline")
    print_items(settings)
