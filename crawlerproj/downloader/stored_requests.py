"""A spider's own requests as JSON, so that they can wait in a frontier and go to any worker. Nothing is pickled."""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import orjson
from scrapy import Request, Spider
from scrapy.http import Headers

from crawlerproj.downloader.stored_values import decode, encode
from crawlerproj.errors import FatalError
from crawlerproj.job.entry_state import EntryState
from crawlerproj.urls import origin_of
from crawlerproj.worker.visit import VISIT

#: The key in `Request.meta` for the user's cookies that a request was sent with, or would have been.
GIVEN_COOKIES = "_given_cookies"
#: The key in `Request.meta` for where the response was archived.
WARC_PLACE = "_warc_place"
#: What the components put in `meta` for one download, and a spider may copy by accident.
TRANSIENT_META = frozenset(
    {VISIT, GIVEN_COOKIES, "body_limit", "depth", "download_latency", "download_warning", "on_send", "verbatim_url"}
    | {"redirect_urls", WARC_PLACE}
)


class UnstorableError(FatalError):
    pass


class Added(bytes):
    """A header's value that a middleware of ours has added, and will add again where it belongs. It is never stored.

    The mark is on the value because that is what every copy of a request, or of its headers, keeps.
    """

    #: The values that it stands in place of.
    replaced: Sequence[bytes] = ()


def own_headers(request: Request, source: Request | None) -> dict[bytes, list[bytes]]:
    """Return a request's headers, less those that our middlewares added to the `source` that it was made from."""
    if not request.headers:
        return {}
    # A value that went through text has lost its mark. To another origin, it is one that the spider chose to send.
    known = source.headers if source and request.url.startswith(origin_of(source.url) + "/") else Headers()
    own = {name: _without_added(values, known.getlist(name)) for name, values in request.headers.items()}
    return {name: values for name, values in own.items() if values or not request.headers.getlist(name)}


def _without_added(values: Sequence[bytes], known: list[bytes]) -> list[bytes]:
    own: list[bytes] = []
    for value in values:
        added = next((one for one in (value, *known) if isinstance(one, Added) and _holds(value, one)), None)
        if added is None:
            own.append(value)
        else:
            own += _without_added(added.replaced, [])
            own += filter(None, [value.replace(added, b"").strip(b"; ")])
    return own


def _holds(value: bytes, part: bytes) -> bool:
    """Tell whether a value is another, or is that with further cookies."""
    return b"; " + part + b";" in b"; " + value + b";"


def pack_request(request: Request, spider: Spider, source: Request | None = None) -> dict[str, Any] | None:
    """Return what sets a request apart from a link, or None if nothing does."""
    try:
        values = {
            "callback": None if request.callback == spider.parse else _method_name(spider, request.callback),
            "errback": _method_name(spider, request.errback),
            "method": None if request.method == "GET" else request.method,
            "headers": own_headers(request, source),
            "body": request.body,
            "cookies": request.cookies,
            "meta": {name: value for name, value in request.meta.items() if name not in TRANSIENT_META},
            "cb_kwargs": request.cb_kwargs,
        }
        return {name: encode(value) for name, value in values.items() if value} or None
    except (RecursionError, TypeError) as error:
        raise UnstorableError(f"the spider's request for {request.url} cannot be stored: {error}") from None


def unpack_request(packed: dict[str, Any], name: str) -> Any:
    """Return one of the arguments of `Request`, or None if it had its default."""
    return decode(packed.get(name))


def method_of(spider: Spider, packed: dict[str, Any], name: str) -> Callable[..., Any] | None:
    """Return the callback or errback that a request names."""
    if name not in packed:
        return None
    method = getattr(spider, packed[name], None)
    if not inspect.ismethod(method):
        raise FatalError(f"a queued request has the {name} {packed[name]!r}, which spider {spider.name} lacks")
    return method


def key_of(url: str, state: EntryState) -> str:
    """Return an entry's key in the seen set.

    A request with a callback of its own is not the same as a link to its URL. If it were, timing would decide
    whether the callback runs.
    """
    distinct = {name: value for name, value in (state.request or {}).items() if name in ("callback", "method", "body")}
    return f"{hashlib.sha256(orjson.dumps(distinct)).hexdigest()[:32]} {url}" if distinct else ""


def _method_name(spider: Spider, method: Callable[..., Any] | None) -> str | None:
    if method is None:
        return None
    name: str = getattr(method, "__name__", "")
    if getattr(spider, name, None) != method:
        raise TypeError(f"{name or method!r} is not a method of the spider")
    return name
