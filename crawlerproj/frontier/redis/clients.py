"""redis-py's clients, made from the settings by scrapy-redis."""

import re
import ssl
import warnings
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

import redis.asyncio
from redis import exceptions
from redis.connection import parse_url
from scrapy.settings import BaseSettings
from scrapy_redis.connection import get_redis_from_settings

from crawlerproj.errors import InputError

Client = TypeVar("Client")

_TIMEOUTS = ("socket_timeout", "socket_connect_timeout")
_SENTINEL_URL = re.compile(r"(?i)redis(s?)\+sentinel://([^/?]*@)?([^/?]+)/([^/?]+)(/\d*)?(\?.*)?").fullmatch


def client_from_settings(settings: BaseSettings, kind: type[Client]) -> Client:
    """Check the settings, and return a client that has not connected. A `redis_cls` among them might, and is unused."""
    try:
        params = {**settings.getdict("REDIS_PARAMS"), "redis_cls": kind, "protocol": 2}
        params |= {name: _seconds(params[name]) for name in _TIMEOUTS if params.get(name) is not None}
        own = BaseSettings({name: settings.get(name) for name in ("REDIS_URL", "REDIS_HOST")})
        own.update({name: int(settings.get(name) or 0) for name in ("REDIS_PORT", "REDIS_DB")})
        if sentinel := _sentinel_params(settings):
            params = {"db": own["REDIS_DB"], **params, **sentinel, "redis_cls": partial(_master_for, kind)}
            own = BaseSettings()
    except (KeyError, TypeError, ValueError):
        raise _ill_formed() from None
    own["REDIS_PARAMS"] = params
    try:
        # One of scrapy-redis's defaults is deprecated in redis-py.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            client = get_redis_from_settings(own)
            pool = client.connection_pool
            for each in (client, *(pool.sentinel_manager.sentinels if sentinel else ())):
                _relax_x509(each.connection_pool)
            pool.connection_class(**pool.connection_kwargs)
    except TypeError as error:
        raise InputError(f"REDIS_URL or REDIS_PARAMS has an option that is not known: {error}") from None
    except (ValueError, exceptions.RedisError):
        raise _ill_formed() from None
    made: Client = client
    return made


def _sentinel_params(settings: BaseSettings) -> dict[str, Any] | None:
    """Read a URL of the form that Redis-Sentinel-Url defined, or the two settings of scrapy-redis-sentinel."""
    if url := _SENTINEL_URL(str(settings.get("REDIS_URL"))):
        tls, login, hosts, service, db, query = url.groups("")
        options = parse_url(f"redis://{login}{db}{query}")  # type: ignore[no-untyped-call]
        own = {name.partition("_")[2]: options.pop(name) for name in list(options) if name.startswith("sentinel_")}
        addresses, params = hosts.split(","), {"service_name": service, "sentinel_kwargs": own, **options}
        params |= {"ssl": True} if tls else {}
    elif addresses := list(settings.getdictorlist("REDIS_SENTINELS")):
        params = settings.getdict("REDIS_SENTINEL_PARAMS")
    else:
        return None
    return {**params, "service_name": str(params["service_name"]), "sentinels": list(map(_address, addresses))}


def _address(given: str | tuple[str, int]) -> tuple[str, int]:
    if isinstance(given, str):
        parts = urlsplit(f"//{given.strip()}")
        return parts.hostname or "localhost", parts.port or 26379
    host, port = given
    return host, int(port)


def _master_for(kind: type, sentinels: list[tuple[str, int]], sentinel_kwargs: Any = None, **params: Any) -> Any:
    shared = {name: value for name, value in params.items() if name.startswith(("ssl", "socket_", "protocol"))}
    manager: Any = redis.asyncio.Sentinel if kind is redis.asyncio.Redis else redis.Sentinel
    own = {**shared, **(sentinel_kwargs or {}), "decode_responses": True}
    return manager(sentinels, sentinel_kwargs=own).master_for(**params)


def _relax_x509(pool: Any) -> None:
    """Unless it is asked for, turn off the strict mode of Python 3.13, which refuses a CA that has no key usage."""
    options = pool.connection_kwargs
    is_tls = issubclass(pool.connection_class, redis.SSLConnection | redis.asyncio.SSLConnection)
    if is_tls and ssl.VERIFY_X509_STRICT not in (options.get("ssl_include_verify_flags") or ()):
        options["ssl_exclude_verify_flags"] = [*(options.get("ssl_exclude_verify_flags") or ()), ssl.VERIFY_X509_STRICT]


def _seconds(value: Any) -> float:
    if not float(value) > 0:
        raise ValueError
    return float(value)


def _ill_formed() -> InputError:
    # The error's own words can quote a part of the password.
    return InputError(
        "the Redis settings are ill-formed: REDIS_URL is redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], rediss://…, "
        "unix://PATH or redis+sentinel://HOST:PORT,…/SERVICE, REDIS_PORT and REDIS_DB are numbers, REDIS_PARAMS is a "
        "JSON object with timeouts above 0, and REDIS_SENTINELS needs a service_name in REDIS_SENTINEL_PARAMS"
    )
