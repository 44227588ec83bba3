"""Reading settings, with one clear error for a value that cannot be meant."""

import math

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawlerproj.errors import InputError

#: Each with the least value that makes sense.
WHOLE_NUMBERS = {
    "CLOSESPIDER_ERRORCOUNT": 0,
    "CLOSESPIDER_ITEMCOUNT": 0,
    "CLOSESPIDER_PAGECOUNT": 0,
    "CONCURRENT_ITEMS": 1,
    "CONCURRENT_REQUESTS": 1,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
    "DEPTH_LIMIT": 0,
    "DOWNLOAD_MAXSIZE": 0,
    "CHECK_MAXSIZE": 1,
    "MAX_PAGES_PER_HOST": 0,
    "REDIRECT_MAX_TIMES": 0,
    "RETRY_TIMES": 0,
    "URLLENGTH_LIMIT": 0,
}
NUMBERS = {
    "AUTOTHROTTLE_MAX_DELAY": 0,
    "AUTOTHROTTLE_START_DELAY": 0,
    "AUTOTHROTTLE_TARGET_CONCURRENCY": 0.01,
    "CLOSESPIDER_TIMEOUT": 0,
    "DNS_TIMEOUT": 0.01,
    "DOWNLOAD_DELAY": 0,
    "DOWNLOAD_DELAY_JITTER": 0,
    "DOWNLOAD_TIMEOUT": 0.01,
    "FRONTIER_LEASE_SECONDS": 0.1,
    "HOST_WAIT_MAX": 0,
    "MAX_IDLE_TIME_BEFORE_CLOSE": 0,
}
SWITCHES = (
    "ALLOW_PRIVATE_ADDRESSES",
    "AUTOTHROTTLE_ENABLED",
    "COOKIES_ENABLED",
    "DOWNLOAD_VERIFY_CERTIFICATES",
    "FRONTIER_EXACT_DEPTH",
    "PROGRESS_ENABLED",
    "REDIRECT_ENABLED",
    "RETRY_ENABLED",
    "ROBOTSTXT_OBEY",
    "SCHEDULER_FLUSH_ON_START",
    "SCHEDULER_PERSIST",
    "TRAPS_ENABLED",
)


def is_set(settings: BaseSettings, name: str) -> bool:
    """Tell whether the user chose a setting, in a profile, in a spider or on the command line."""
    return (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["addon"] and settings[name] is not None


def value_of(settings: BaseSettings, name: str) -> float:
    """Return one of the settings above, which may have come as text, as a number or a bool."""
    least = WHOLE_NUMBERS.get(name, NUMBERS.get(name))
    try:
        if least is None:
            return settings.getbool(name)
        value = settings.getint(name) if name in WHOLE_NUMBERS else settings.getfloat(name)
        if least <= value < math.inf:
            return value
    except (TypeError, ValueError):
        pass
    kind = "a whole number" if name in WHOLE_NUMBERS else "a number"
    expected = "true or false" if least is None else f"{kind} of at least {least}"
    raise InputError(f"setting {name} must be {expected}, not {settings[name]!r}")


def check_settings(settings: BaseSettings) -> None:
    for name in (*WHOLE_NUMBERS, *NUMBERS, *SWITCHES):
        if is_set(settings, name):
            value_of(settings, name)


def slots_of(settings: BaseSettings) -> dict[str, dict[str, float]]:
    """Return the `delay` and `concurrency` that DOWNLOAD_SLOTS gives single hosts."""
    try:
        slots = {
            host.lower(): {name: float(slot[name]) for name in slot.keys() & {"delay", "concurrency"}}
            for host, slot in settings.getdict("DOWNLOAD_SLOTS").items()
        }
        if all(0 <= value < math.inf for slot in slots.values() for value in slot.values()):
            return slots
    except (AttributeError, TypeError, ValueError):
        pass
    raise InputError('setting DOWNLOAD_SLOTS must be like {"HOST": {"delay": 1, "concurrency": 1}}')


def uses_redis(settings: BaseSettings) -> bool:
    return any(settings.get(name) for name in ("REDIS_URL", "REDIS_HOST", "REDIS_PORT", "REDIS_PARAMS"))


def is_kept(settings: BaseSettings) -> bool:
    """Tell whether the crawl's state outlives this process."""
    return uses_redis(settings) or bool(settings["JOBDIR"])
