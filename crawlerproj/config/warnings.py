"""Warnings, of one line each, about the settings that a user chose and that have no effect."""

import sys
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, SettingsAttribute

from crawlerproj.config.file import FILE_PRIORITY
from crawlerproj.config.no_effect import BY_NAME, IGNORED_IF_PLAIN, SWITCHED_BY
from crawlerproj.config.values import FIELDS, FOR_ANY_SPIDER, SCRAPY_DEFAULTS, config_of, is_set, uses_redis

_PROJECT = SETTINGS_PRIORITIES["project"]
_KNOWN = FIELDS.keys() | SCRAPY_DEFAULTS.keys() | BY_NAME.keys()
_TABLES = ("DOWNLOAD_HANDLERS", "DOWNLOADER_MIDDLEWARES", "EXTENSIONS", "ITEM_PIPELINES", "SPIDER_MIDDLEWARES")
_FOR_REDIS = (
    "FRONTIER_SHARDS",
    "REDIS_DB",
    "REDIS_SENTINEL_PARAMS",
    "REDIS_START_URLS_AS_SET",
    "REDIS_START_URLS_AS_ZSET",
    "REDIS_START_URLS_KEY",
    "SCHEDULER_FLUSH_ON_START",
    "SCHEDULER_PERSIST",
)


class _Watched(SettingsAttribute):
    """A setting that knows whether it was read. Scrapy has no hook for that, so this leans on how it stores one."""

    was_read = False

    @property
    def value(self) -> Any:
        self.was_read = True
        return self._value

    @value.setter
    def value(self, value: Any) -> None:
        self._value = value

    def set(self, value: Any, priority: int) -> None:
        if priority >= self.priority:
            self.value, self.priority = value, priority


def watch(settings: BaseSettings) -> None:
    """Have the user's settings that Scrapy does not know note from now on whether anything reads them."""
    for name in _chosen(settings):
        if name not in SCRAPY_DEFAULTS and not isinstance(old := settings.attributes[name], _Watched):
            settings.attributes[name] = watched = _Watched(old.value, old.priority)
            watched.was_read = False


def unknown(settings: BaseSettings, *, may_yet_be_read: bool = False) -> Iterator[str]:
    """Name what is unknown and unread. In a module or a spider, only near misses: the rest may be anyone's."""
    for name in _chosen(settings):
        if name in _KNOWN or _was_read(settings, name):
            continue
        near, is_miss = _nearest(name)
        if is_miss or (name in _chosen(settings, FILE_PRIORITY) and not may_yet_be_read):
            hint = f"; did you mean {near}?" if near else ", which nothing has read"
            yield f"unknown setting {name.rpartition('@')[2]!r}{hint}"
    # Scrapy takes only names in upper case from a module.
    for name in dir(sys.modules.get(settings["SETTINGS_MODULE"])):
        if not name.isupper() and "_" in name and name.upper() in _KNOWN and name.upper() not in _chosen(settings):
            yield f"unknown setting {name!r}; did you mean {name.upper()}?"


def without_effect(settings: BaseSettings, priority: int = _PROJECT) -> Iterator[str]:
    """Name the known settings, of this priority or a higher one, that a crawl on the frontier does not act on."""
    for name, instead in (*_ignored(settings), *_overruled(settings)):
        if is_set(settings, name) and name in _chosen(settings, priority):
            yield f"setting {name} has no effect: {instead}"
    for table in _TABLES:
        for path, order in settings.getdict(table).items() if table in _chosen(settings, priority) else ():
            part = _short_name(path)
            if order is None and part in SWITCHED_BY and "crawlerproj." not in str(path):
                yield f"turning off {part} in {table} has no effect: {SWITCHED_BY[part]} decides"
    for host, slot in settings.getdict("DOWNLOAD_SLOTS").items():
        for key in sorted(slot.keys() - {"delay", "concurrency"}):
            yield f"{key!r} for {host!r} in DOWNLOAD_SLOTS has no effect: a host has only a delay and a concurrency"


def without_effect_if_plain(settings: BaseSettings) -> Iterator[str]:
    """The same for a plain spider."""
    ignored = (
        (name, each.instead)
        for each in IGNORED_IF_PLAIN
        for name in each.names.split()
        if str(settings[name]).lower() not in each.harmless
    )
    for name, instead in (*ignored, *_without_place(settings)):
        if is_set(settings, name):
            yield f"setting {name} has no effect: {instead}"
    for name in ("ELASTICSEARCH_URL", "KAFKA_RECORDS_URL"):
        if name in _chosen(settings) and not _was_read(settings, name):
            yield f"setting {name} is left to your pipelines; crawlerproj.extensions.sinks.Sinks in EXTENSIONS uses it"


def off_the_frontier(settings: BaseSettings) -> Iterator[str]:
    """Name the settings that are not Scrapy's, and that nothing has read in `shell`, `fetch` or `parse`."""
    for name in _chosen(settings):
        if name in _KNOWN and name not in SCRAPY_DEFAULTS and not _was_read(settings, name):
            yield f"setting {name} has no effect: this command runs on Scrapy's own components, and none has read it"


def own_components(settings: BaseSettings) -> str:
    """Return the names of the components that the user has turned on, with those of their tables."""
    tables = {table: settings.getdict(table) for table in _TABLES if is_set(settings, table)}
    return " ".join(
        f"{table} {key} {value}" for table in tables for key, value in tables[table].items() if value is not None
    )


def _ignored(settings: BaseSettings) -> Iterator[tuple[str, str]]:
    components = own_components(settings)
    for name in _chosen(settings):
        if (ignored := BY_NAME.get(name)) and not _was_read(settings, name):
            has_reader = ignored.reader and ignored.reader in components
            if not has_reader and str(settings[name]).lower() not in ignored.harmless:
                yield name, ignored.instead


def _without_place(settings: BaseSettings) -> Iterator[tuple[str, str]]:
    config = config_of(settings, FOR_ANY_SPIDER)
    if uses_redis(settings):
        if config.JOBDIR:
            yield "JOBDIR", "the crawl is kept in Redis"
    else:
        changed = (name for name in _FOR_REDIS if getattr(config, name) != FIELDS[name].default)
        yield from ((name, "it is for a shared crawl, and REDIS_URL is not set") for name in changed)
    if not settings["WARC_STORE"]:
        yield "WARC_MAX_SIZE", "WARC_STORE is not set"


def _overruled(settings: BaseSettings) -> Iterator[tuple[str, str]]:
    yield from _without_place(settings)
    config = config_of(settings)
    if config.RECORDS_FILE:
        yield "RECORDS_FILE", "this spider's records are its items, and go to its feeds"
    if config.URLLENGTH_LIMIT and not config.TRAPS_ENABLED:
        yield "URLLENGTH_LIMIT", "TRAPS_ENABLED is off, so no URL is cut"
    if "://" in (config.IMAGES_STORE or "") and "ITEM_PIPELINES" not in own_components(settings):
        yield "IMAGES_STORE", "thumbnails go to no remote store, but to a local folder of that name"
    if not config.FEED_URI and settings["FEED_FORMAT"] != SCRAPY_DEFAULTS["FEED_FORMAT"]:
        yield "FEED_FORMAT", "it is for FEED_URI; -o FILE:FORMAT gives a feed its format"


def _chosen(settings: BaseSettings, priority: int = _PROJECT) -> list[str]:
    return [name for name, attribute in settings.attributes.items() if attribute.priority >= priority]


def _was_read(settings: BaseSettings, name: str) -> bool:
    return getattr(settings.attributes[name], "was_read", False)


def _short_name(component: object) -> str:
    return getattr(component, "__name__", str(component)).rpartition(".")[2]


def _nearest(name: str) -> tuple[str | None, bool]:
    """Return the known name that is most like one, if any is, and whether a slip of the finger could be the cause."""
    name = name.strip().upper().replace("-", "_")
    for near in get_close_matches(name, _KNOWN, n=1, cutoff=0.75):
        is_close = bool(get_close_matches(name, [near], cutoff=0.9)) and abs(len(name) - len(near)) <= 2
        return near, is_close or sorted(name) == sorted(near)
    return None, False
