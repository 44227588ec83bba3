"""The settings. `config_of(crawler.settings).DOWNLOAD_DELAY` is one of them, validated and typed."""

from crawlerproj.config.model import Config
from crawlerproj.config.values import FOR_ANY_SPIDER, check_settings, config_of, defaults, is_kept, is_set, uses_redis

__all__ = ["FOR_ANY_SPIDER", "Config", "check_settings", "config_of", "defaults", "is_kept", "is_set", "uses_redis"]
