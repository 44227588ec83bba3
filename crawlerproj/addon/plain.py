"""The components of a plain spider, which keeps all of Scrapy's but the scheduler and the downloader."""

import logging

from scrapy import Spider
from scrapy.extensions.feedexport import FeedExporter
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlerproj.addon.tables import FEED_STORAGES, OURS, change_base_table, extends
from crawlerproj.config import FOR_ANY_SPIDER, config_of, is_kept, uses_redis
from crawlerproj.errors import InputError
from crawlerproj.garbage import collect_less_often
from crawlerproj.scheduler.plain_startup import digest_of_arguments, reads_redis_list
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)

NAME_SERVERS = {f"{OURS}.extensions.name_servers.NameServers": 0}
_EXTENSIONS = ("throttle.Throttle", "request_records.RequestRecords", "metrics.MetricsPort", "ending.Ending")
_SPIDER_MIDDLEWARES = {
    f"{OURS}.spidermiddlewares.plain.StartOnceMiddleware": -10_000,
    f"{OURS}.spidermiddlewares.plain.AcceptedMiddleware": 10_000,
}
_SCRAPY_REDIS = "scrapy_redis.scheduler.Scheduler"
#: Each with ours, and the classes that ours stands in for.
_PARTS = {
    "SCHEDULER": (
        f"{OURS}.scheduler.plain.PlainScheduler",
        ("scrapy.core.scheduler.Scheduler", _SCRAPY_REDIS, f"{OURS}.scheduler."),
    ),
    "DOWNLOADER": (
        f"{OURS}.downloader.plain_downloader.PlainDownloader",
        ("scrapy.core.downloader.Downloader", f"{OURS}.downloader."),
    ),
}


def wire_plain(settings: BaseSettings, spider: Spider, *, shows_progress: bool) -> None:
    worker = Worker.of(spider.crawler)
    if OURS not in str(settings.getdict("DOWNLOAD_HANDLERS")):
        worker.setting_names = FOR_ANY_SPIDER
    if settings.getbool("TWISTED_REACTOR_ENABLED") and "asyncio" not in str(settings["TWISTED_REACTOR"]):
        raise InputError("crawlerproj needs Scrapy's asyncio reactor; unset TWISTED_REACTOR")
    worker.arguments_digest = digest_of_arguments(spider)
    _choose_frontier(settings, spider)
    config_of(settings, worker.setting_names)
    for name, (ours, replaced) in _PARTS.items():
        if _path_in(settings, name).startswith(replaced):
            settings.set(name, ours, "cmdline")
        elif not extends(settings, name, ours):
            raise InputError(f"setting {name} must be {ours} or a subclass; unset it to use that")
    extensions = NAME_SERVERS | {f"{OURS}.extensions.{path}": 0 for path in _EXTENSIONS}
    if not _has_pipelines(settings):
        extensions[f"{OURS}.extensions.sinks.Sinks"] = 0
    settings.set("ITEM_PROCESSOR", f"{OURS}.extensions.item_pipelines.ItemPipelines", "addon")
    if shows_progress or settings["PROGRESS_ENABLED"] is not None:
        extensions[f"{OURS}.extensions.progress.ProgressLine"] = 0
    if _has_scrapys_feeds(settings):
        extensions[f"{OURS}.extensions.feedexport.Feeds"] = 0
        change_base_table(settings, "FEED_STORAGES", FEED_STORAGES)
    elif is_kept(settings) and settings.getdict("FEEDS"):
        logger.warning("EXTENSIONS replaces Scrapy's FeedExporter, so a crash can lose the items that it has buffered")
    change_base_table(settings, "EXTENSIONS", extensions, {"FeedExporter"})
    change_base_table(settings, "SPIDER_MIDDLEWARES", _SPIDER_MIDDLEWARES)
    handler = f"{OURS}.downloader.twisted_handler.TwistedHandler"
    if settings.getbool("TWISTED_REACTOR_ENABLED"):
        change_base_table(settings, "DOWNLOAD_HANDLERS", dict.fromkeys(("http", "https"), handler))
    collect_less_often(freeze=False)


def _choose_frontier(settings: BaseSettings, spider: Spider) -> None:
    # Otherwise REDIS_HOST and its like are for a pipeline of the project's own.
    is_shared = _path_in(settings, "SCHEDULER") == _SCRAPY_REDIS or settings["REDIS_URL"] or settings["REDIS_SENTINELS"]
    is_shared = is_shared or (uses_redis(settings) and (reads_redis_list(spider) or not _has_pipelines(settings)))
    if bool(is_shared) != uses_redis(settings):
        settings.set("FRONTIER_ON_REDIS", bool(is_shared), "addon")
    if isinstance(key := getattr(spider, "redis_key", None), str) and uses_redis(settings):
        settings.set("REDIS_START_URLS_KEY", key.replace("%", "%%"), "cmdline")


def _has_pipelines(settings: BaseSettings) -> bool:
    """A project that has may well have its own use for a name such as ELASTICSEARCH_URL."""
    return any(place is not None for place in settings.getdict("ITEM_PIPELINES").values())


def _path_in(settings: BaseSettings, name: str) -> str:
    kind = load_object(settings[name])
    return f"{kind.__module__}.{kind.__name__}"


def _has_scrapys_feeds(settings: BaseSettings) -> bool:
    """Tell whether a project has left Scrapy's feed exporter on. Ours then takes its place."""
    table = settings["EXTENSIONS"]
    named = [key for key in table if key is FeedExporter or str(key).endswith("feedexport.FeedExporter")]
    is_on = all(table[key] is not None for key in named)
    for key in named:
        del table[key]
    return is_on
