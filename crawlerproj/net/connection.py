"""One connection, which carries one exchange at a time."""

import asyncio
import math
from collections.abc import Callable
from time import monotonic
from typing import cast

from crawlerproj.errors import UrlError
from crawlerproj.net.response_parser import Reply

_MAX_EARLY_BYTES = 1 << 20


class Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, address: str) -> None:
        #: The IP address at the other end.
        self.address = address
        self.closed = False
        #: It has been idle in the pool, so the server may have closed it.
        self.reused = False
        #: What the server sent before it was asked.
        self.early = b""
        self.on_close: Callable[[Connection], None] | None = None
        self._loop = asyncio.get_running_loop()
        self._reply: Reply | None = None
        self._done: asyncio.Future[None]
        # One timer serves exchange after exchange, since making one for each takes as long as writing the request.
        self._timer: asyncio.TimerHandle | None = None
        # The deadline is the exchange's time limit, or earlier while its reply lingers.
        self._timer_due = self._deadline = self._time_limit = math.inf

    async def exchange(self, message: bytes, reply: Reply, seconds: float) -> None:
        """Send a request and fill in its reply. After any failure, or if cancelled, the connection is closed."""
        self._reply = reply
        self._done = done = self._loop.create_future()
        reply.sent_at = monotonic()
        self._time_limit = reply.sent_at + seconds
        self._set_deadline(self._time_limit)
        try:
            if not self.transport.is_closing():
                self.transport.write(message)
            if self.early:
                early, self.early = self.early, b""
                self.data_received(early)
            if self.closed:
                self._end(closed=True)
            await done
        except BaseException:
            reply.abandon()
            self.close()
            raise
        finally:
            self._reply = None

    def close(self) -> None:
        """Free the socket now. An orderly TLS shutdown would let the server hold it for half a minute."""
        if not self.closed:
            self.closed = True
            self._cancel_timer()
            self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        reply = self._reply
        if reply is None or self._done.done():
            self._take_unasked(data, fresh=reply is None and not self.reused)
            return
        size, was_lingering = reply.size, bool(reply.linger)
        try:
            complete = reply.receive(data)
        except Exception as error:
            self._fail(error)
            return
        if complete:
            self._done.set_result(None)
        elif not reply.linger:
            self._deadline = self._time_limit
        elif reply.size > size or not was_lingering:
            self._set_deadline(min(self._time_limit, monotonic() + reply.linger))

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed = True
        self._cancel_timer()
        self._end(closed=True, reset=exc is not None)
        if self.on_close is not None:
            self.on_close(self)

    def eof_received(self) -> None:
        self._end(closed=True)
        self.close()

    def _take_unasked(self, data: bytes, *, fresh: bool) -> None:
        if fresh and len(self.early) < _MAX_EARLY_BYTES:
            self.early += data  # some servers answer without waiting for the request
        elif data.strip(b"\r\n"):
            self.close()

    def _end(self, closed: bool, reset: bool = False) -> None:
        if self._reply is None or self._done.done():
            return
        try:
            self._reply.end(closed=closed, reset=reset)
        except Exception as error:
            self._fail(error)
        else:
            self._done.set_result(None)

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _set_deadline(self, deadline: float) -> None:
        self._deadline = deadline
        if deadline < self._timer_due:
            self._cancel_timer()
            self._timer_due = deadline
            self._timer = self._loop.call_later(deadline - monotonic(), self._on_timer)

    def _on_timer(self) -> None:
        reply, self._timer_due = self._reply, math.inf
        if reply is None or self._done.done():
            return
        if monotonic() < self._deadline:
            self._set_deadline(self._deadline)
        elif reply.linger:
            self._end(closed=False)
        else:
            what = "the response did not end" if reply.received else "no reply came"
            self._fail(reply.error("timeout", f"{what} in time (DOWNLOAD_TIMEOUT)"))

    def _fail(self, error: Exception) -> None:
        if self.reused and isinstance(error, UrlError) and error.kind == "protocol" and error.status is None:
            # Closed before the request was read, or still holding junk from the last response.
            error.stale = True
        self._done.set_exception(error)
        self.close()
