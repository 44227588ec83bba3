"""Scrapy's own handler for http and https, which also tells when a request goes out.

Without that a host's delay could only run from the answer. No signal tells it, so this watches Scrapy's private pool.
"""

import asyncio
from contextvars import ContextVar
from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import Deferred

_SENDING: ContextVar[Request] = ContextVar("sending")
#: Twisted only buffers a request. Two timers in a row leave the loop a turn between them in which to write it.
_TICK = 0.001


class TwistedHandler(HTTP11DownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._get_connection = self._pool.getConnection
        self._pool.getConnection = self._watch_connection  # type: ignore[method-assign]

    async def download_request(self, request: Request) -> Response:
        _SENDING.set(request)
        return await super().download_request(request)

    def _watch_connection(self, key: object, endpoint: Any) -> Deferred[Any]:
        connecting: Deferred[Any] = self._get_connection(key, endpoint)
        request, loop = _SENDING.get(), asyncio.get_running_loop()
        on_send: Any = request.meta.get("on_send")

        def connected(connection: object) -> object:
            loop.call_later(_TICK, lambda: loop.call_later(_TICK, on_send))
            return connection

        # A new connection with TLS is given out before its handshake.
        is_ready_at_once = connecting.called or not any(
            url.startswith("https") for url in (request.url, request.meta.get("proxy") or "")
        )
        if on_send and is_ready_at_once:
            connecting.addCallback(connected)
        return connecting
