"""From Scrapy's settings to the model and back, with one clear error for a value that cannot be meant."""

from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, iter_default_settings

from crawlerproj.config.kinds import NUMBER, SWITCH, Kind
from crawlerproj.config.model import Config
from crawlerproj.errors import InputError

FIELDS = Config.model_fields
KINDS = {name: item for name, field in FIELDS.items() for item in field.metadata if isinstance(item, Kind)}
SCRAPY_DEFAULTS = dict(iter_default_settings())
_FRONTIER_WORDS = (
    *("ALLOW_PRIVATE", "AUTOTHROTTLE_", "CONCURRENT_REQUESTS_", "DNS_SERVERS", "DOWNLOAD_DELAY", "DOWNLOAD_SLOTS"),
    *("FRONTIER_", "HOST_WAIT", "JOBDIR", "LOG_", "MAX_PAGES", "PROGRESS_", "RANDOMIZE_", "RECORDS_", "REDIS_"),
    *("ROBOTSTXT_", "SCHEDULER_", "THROTTLE_"),
)
#: What is read for any spider. For a plain one, the other settings are for Scrapy alone to read and to judge.
FOR_ANY_SPIDER = [name for name in FIELDS if name.startswith(_FRONTIER_WORDS)]
FOR_SINKS = [name for name in FIELDS if name.startswith(("ELASTICSEARCH_", "KAFKA_", "SINK_", "TEXT_STORE"))]


def config_of(settings: BaseSettings, names: Iterable[str] = FIELDS) -> Config:
    """Return the values of all settings, or of those named, or raise InputError. Keep it: each call reads anew."""
    if settings["FRONTIER_ON_REDIS"] is not None and not uses_redis(settings):
        names = [name for name in names if not name.startswith("REDIS_")]
    values = {name: _read(settings, name, KINDS[name]) for name in names if _has_value(settings, name)}
    try:
        return Config.model_validate(values)
    except ValidationError as errors:
        name = str(errors.errors()[0]["loc"][0])
        raise _wrong(settings, name, KINDS[name]) from None


def check_settings(settings: BaseSettings) -> None:
    """Raise InputError for a wrong value in the model, or in a switch or number that only Scrapy reads."""
    config_of(settings)
    for name, default in SCRAPY_DEFAULTS.items():
        if isinstance(default, int | float) and name not in FIELDS and is_set(settings, name):
            _read(settings, name, SWITCH if isinstance(default, bool) else NUMBER)


def defaults(*, links: bool) -> dict[str, Any]:
    """Return the defaults that are not Scrapy's: those for any spider, with or without those of `links`."""
    return {
        name: field.default
        for name, field in FIELDS.items()
        if field.default not in (None, {}, SCRAPY_DEFAULTS.get(name)) and (links or not field.json_schema_extra)
    }


def is_set(settings: BaseSettings, name: str) -> bool:
    """Tell whether the user chose a setting, in a profile, in a spider or on the command line."""
    return (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["addon"] and settings[name] is not None


def uses_redis(settings: BaseSettings) -> bool:
    if settings["FRONTIER_ON_REDIS"] is not None:
        return bool(_read(settings, "FRONTIER_ON_REDIS", SWITCH))
    return any(
        settings.get(name) for name in ("REDIS_URL", "REDIS_HOST", "REDIS_PORT", "REDIS_PARAMS", "REDIS_SENTINELS")
    )


def is_kept(settings: BaseSettings) -> bool:
    """Tell whether the crawl's state outlives this process."""
    return uses_redis(settings) or bool(settings["JOBDIR"])


def _has_value(settings: BaseSettings, name: str) -> bool:
    if FIELDS[name].default is None and not settings.getpriority(name):
        return False  # What has no default here takes none from Scrapy.
    # None is a value only for text, as for no USER_AGENT at all.
    return settings[name] is not None or (name in settings and isinstance(FIELDS[name].default, str))


def _read(settings: BaseSettings, name: str, kind: Kind) -> Any:
    try:
        return kind.read(settings[name])
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise _wrong(settings, name, kind) from None


def _wrong(settings: BaseSettings, name: str, kind: Kind) -> InputError:
    quoted = f", not {settings[name]!r}" if kind.is_quoted else ""
    return InputError(f"setting {name} must be {kind.expected}{quoted}")
