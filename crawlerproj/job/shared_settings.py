"""The settings that have to be alike in all workers of a crawl, and how a newcomer's meet those of the others."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from scrapy.settings import BaseSettings

from crawlerproj.config import FOR_ANY_SPIDER, config_of, is_set

logger = logging.getLogger(__name__)

#: Each with the way to pick the more careful of two values.
SHARED_SETTINGS: dict[str, Callable[[float, float], float]] = {
    "ALLOW_PRIVATE_ADDRESSES": min,
    "AUTOTHROTTLE_ENABLED": max,
    "AUTOTHROTTLE_MAX_DELAY": max,
    "AUTOTHROTTLE_START_DELAY": max,
    "AUTOTHROTTLE_TARGET_CONCURRENCY": min,
    "CONCURRENT_REQUESTS_PER_DOMAIN": min,
    "CONCURRENT_REQUESTS_PER_IP": lambda one, other: min(one, other) or max(one, other),
    "DOWNLOAD_DELAY": max,
    "HOST_WAIT_MAX": max,
    "MAX_PAGES_PER_HOST": lambda one, other: min(one, other) or max(one, other),
    "ROBOTSTXT_OBEY": max,
}


@dataclass(frozen=True)
class SharedSettings:
    #: The values that a user set.
    chosen: dict[str, float]
    #: The values that the rest have in a worker. A loader has none, so that it binds workers only to what it was told.
    defaults: dict[str, float]
    slots: dict[str, dict[str, float]]

    @classmethod
    def of(cls, settings: BaseSettings, *, is_worker: bool) -> Self:
        config = config_of(settings, FOR_ANY_SPIDER)
        values = {name: getattr(config, name) for name in SHARED_SETTINGS if settings[name] is not None}
        chosen = {name: value for name, value in values.items() if is_set(settings, name)}
        return cls(chosen, values if is_worker else {}, config.DOWNLOAD_SLOTS)

    def joining(self, crawl: "SharedSettings", *, has_workers: bool) -> "SharedSettings":
        """Take the crawl's values where this has none, and the more careful ones while others are working."""
        chosen, slots = crawl.chosen | self.chosen, crawl.slots | self.slots
        if has_workers:
            in_use = crawl.defaults | crawl.chosen
            for name, own in self.chosen.items():
                if in_use.get(name, own) != own:
                    chosen[name] = SHARED_SETTINGS[name](own, in_use[name])
                    logger.warning("Other workers run with %s=%s; this one uses %s", name, in_use[name], chosen[name])
            for host in crawl.slots.keys() & self.slots.keys():
                slots[host] = _more_careful(crawl.slots[host], self.slots[host])
        return SharedSettings(chosen, crawl.defaults or self.defaults, slots)


def _more_careful(one: dict[str, float], other: dict[str, float]) -> dict[str, float]:
    return {
        name: pick(slot[name] for slot in (one, other) if name in slot)
        for name, pick in (("delay", max), ("concurrency", min))
        if name in one or name in other
    }
