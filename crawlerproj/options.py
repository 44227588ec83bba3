"""Single settings by name, for the readers that do not take them from `config_of`."""

from scrapy.settings import BaseSettings

from crawlerproj.config import config_of, is_kept, is_set, uses_redis

__all__ = ["is_kept", "is_set", "slots_of", "uses_redis", "value_of"]


def value_of(settings: BaseSettings, name: str) -> float:
    value: float = getattr(config_of(settings, [name]), name)
    return value


def slots_of(settings: BaseSettings) -> dict[str, dict[str, float]]:
    return config_of(settings, ["DOWNLOAD_SLOTS"]).DOWNLOAD_SLOTS
