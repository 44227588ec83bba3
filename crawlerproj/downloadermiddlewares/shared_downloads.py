"""With `render`: what both the browser and the crawl want, or many pages do, is downloaded once in each worker.

The middleware comes last, so that robots.txt and the other rules hold for a request that it answers too.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable
from time import monotonic

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.downloader.stored_requests import WARC_PLACE, Added
from crawlerproj.errors import UrlError
from crawlerproj.job.entry_state import ROBOTS
from crawlerproj.policy.secret_headers import is_secret
from crawlerproj.records import WarcPlace
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import PAGE_VISIT, Visit

MAX_BYTES = 64 * 1024 * 1024
#: What an entry costs beside its body.
_OVERHEAD = 4096
#: Else each page would wait anew for a host that is down.
FAILURE_SECONDS = 60.0
_LASTING = frozenset({200, 301, 308, 404, 410})
_VARYING = (b"Range", b"If-None-Match", b"If-Modified-Since")


class SharedDownloadsMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._responses: OrderedDict[str, Response] = OrderedDict()
        self._places: dict[str, WarcPlace] = {}
        self._size = 0
        self._failures: OrderedDict[str, tuple[float, UrlError]] = OrderedDict()
        self._under_way: dict[str, tuple[asyncio.Event, Visit | None]] = {}
        self._keys: dict[Request, str] = {}

    def process_request(self, request: Request) -> Awaitable[Response | None] | None:
        if not self.worker.has_begun or self.worker.spec.render == "never":
            return None
        visit = self.worker.downloading.get(request)
        is_ours = not (visit.entry.flags & ROBOTS or visit.state.request) if visit else PAGE_VISIT in request.meta
        if not is_ours or request.method not in ("GET", "OPTIONS") or request.meta.get("dont_cache"):
            return None
        return self._look_up(request, visit)

    async def _look_up(self, request: Request, visit: Visit | None) -> Response | None:
        key = _key_of(request)
        while under_way := self._under_way.get(key):
            ended, leader = under_way
            if visit:
                self.worker.lease_loop.release(visit)
            elif leader:  # The browser is asking, for a page that is in memory.
                self.worker.lease_loop.bodies.hurry(leader)
            await ended.wait()
        if (response := self._responses.get(key)) and (response.status in _LASTING or not visit):
            self._responses.move_to_end(key)
            if visit and key in self._places:
                visit.fields = (visit.fields or {}) | {"warc": self._places[key]}
            return response.replace(url=request.url)
        if not visit and (failure := self._failures.get(key)) and failure[0] > monotonic():
            request.meta["dont_retry"] = True
            raise failure[1].with_traceback(None)
        self._under_way[key], self._keys[request] = (asyncio.Event(), visit), key
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        if self._keys and (key := self._end(request)) and _may_be_shared(response, PAGE_VISIT in request.meta):
            if WARC_PLACE in request.meta:
                self._places[key] = request.meta[WARC_PLACE]
            # Its cookies are in the jar, and may have been replaced by the time that it is used again.
            self._store(key, stored := response.replace(request=None))
            stored.headers.pop(b"Set-Cookie", None)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        key = self._end(request)
        if key and isinstance(exception, UrlError) and request.meta.get("is_last_try"):
            self._failures[key] = monotonic() + FAILURE_SECONDS, exception
            while next(iter(self._failures.values()))[0] < monotonic():
                self._failures.popitem(last=False)

    def _end(self, request: Request) -> str | None:
        if key := self._keys.pop(request, None):
            ended, _ = self._under_way.pop(key)
            ended.set()
        return key

    def _store(self, key: str, response: Response) -> None:
        if old := self._responses.pop(key, None):
            self._size -= len(old.body) + _OVERHEAD
        self._responses[key] = response
        self._size += len(response.body) + _OVERHEAD
        while self._size > MAX_BYTES:
            oldest, dropped = self._responses.popitem(last=False)
            self._places.pop(oldest, None)
            self._size -= len(dropped.body) + _OVERHEAD


def _key_of(request: Request) -> str:
    """A script's own headers can choose another answer, as a framework's do for a page's data."""
    own = sorted(
        (name, values)
        for name, values in request.headers.items()
        if name in _VARYING or (is_secret(name) and name not in (b"Cookie", b"Origin") and type(values[0]) is not Added)
    )
    return f"{request.method} {request.url.partition('#')[0]} {own}"


def _may_be_shared(response: Response, is_for_browser: bool) -> bool:
    if "partial" in response.flags or "dataloss" in response.flags:
        return False
    return response.status in _LASTING or (is_for_browser and response.status < 400)
