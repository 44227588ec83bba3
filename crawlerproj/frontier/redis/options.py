"""The settings that the shared frontier reads, apart from those of the connection."""

import math
from dataclasses import dataclass
from typing import Self

from scrapy.settings import BaseSettings

from crawlerproj.errors import InputError

SHARDS_MAX = 1024


@dataclass(frozen=True)
class Options:
    lease_seconds: float
    #: For a crawl that this worker creates; 0 is one for each node.
    shards: int
    persist: bool
    flush_on_start: bool

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        lease_seconds = _number(settings, "FRONTIER_LEASE_SECONDS", 60)
        if not 0 < lease_seconds < math.inf:
            raise InputError("FRONTIER_LEASE_SECONDS must be a number of seconds above 0")
        shards = _number(settings, "FRONTIER_SHARDS", 0)
        if shards not in range(SHARDS_MAX + 1):
            raise InputError(f"FRONTIER_SHARDS must be a whole number up to {SHARDS_MAX}, or 0 for one a node")
        persist, flush = _flag(settings, "SCHEDULER_PERSIST", True), _flag(settings, "SCHEDULER_FLUSH_ON_START", False)
        return cls(lease_seconds, int(shards), persist, flush)


def _number(settings: BaseSettings, name: str, default: float) -> float:
    try:
        return settings.getfloat(name, default)
    except (TypeError, ValueError):
        return math.nan


def _flag(settings: BaseSettings, name: str, default: bool) -> bool:
    try:
        return settings.getbool(name, default)
    except ValueError:
        raise InputError(f"{name} must be true or false, not {settings.get(name)!r}") from None
