"""The settings. `config_of(crawler.settings).DOWNLOAD_DELAY` is one of them, validated and typed."""

from crawlerproj.config.model import Config
from crawlerproj.config.values import check_settings, config_of, defaults, is_kept, is_set, uses_redis

__all__ = ["Config", "check_settings", "config_of", "defaults", "is_kept", "is_set", "uses_redis"]
