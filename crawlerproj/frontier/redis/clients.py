"""redis-py's clients, made from the settings by scrapy-redis."""

import warnings
from typing import Any, TypeVar

from redis import exceptions
from scrapy.settings import BaseSettings
from scrapy_redis.connection import get_redis_from_settings

from crawlerproj.errors import InputError

Client = TypeVar("Client")

_TIMEOUTS = ("socket_timeout", "socket_connect_timeout")


def client_from_settings(settings: BaseSettings, kind: type[Client]) -> Client:
    """Check the settings, and return a client that has not connected. A `redis_cls` among them might, and is unused."""
    try:
        params = {**settings.getdict("REDIS_PARAMS"), "redis_cls": kind, "protocol": 2}
        params |= {name: _seconds(params[name]) for name in _TIMEOUTS if params.get(name) is not None}
        own = BaseSettings({name: settings.get(name) for name in ("REDIS_URL", "REDIS_HOST")})
        own.update({name: int(settings.get(name) or 0) for name in ("REDIS_PORT", "REDIS_DB")})
    except (TypeError, ValueError):
        raise _ill_formed() from None
    own["REDIS_PARAMS"] = params
    try:
        # One of scrapy-redis's defaults is deprecated in redis-py.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            client = get_redis_from_settings(own)
            pool = client.connection_pool
            pool.connection_class(**pool.connection_kwargs)
    except TypeError as error:
        raise InputError(f"REDIS_URL or REDIS_PARAMS has an option that is not known: {error}") from None
    except (ValueError, exceptions.RedisError):
        raise _ill_formed() from None
    made: Client = client
    return made


def _seconds(value: Any) -> float:
    if not float(value) > 0:
        raise ValueError
    return float(value)


def _ill_formed() -> InputError:
    # The error's own words can quote a part of the password.
    return InputError(
        "the Redis settings are ill-formed: REDIS_URL is redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], rediss://… or "
        "unix://PATH, REDIS_PORT and REDIS_DB are numbers, and REDIS_PARAMS is a JSON object with timeouts above 0"
    )
