"""A scriptable HTTP/1.1 server on loopback: many hosts on one port, and a log of every request.

    with Site({"/": page("/a", "/b"), "/a": redirect("/b"), "/b": [status(503), page()]}) as site:
        crawl(site.url())
        assert min(site.log.gaps()) >= 0.25

Routes are a dict, or a function from a `Request` to a route. A key is "/path", or "host/path" for one host only.
A route is a `Reply` (see replies.py), a string of HTML, a function (plain or async) from a `Request` to a route,
a list of routes to give in turn with the last repeating, or None for 404.
"""

import asyncio
import inspect
import itertools
import math
import re
import socket
import ssl
import threading
import time
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator
from http.client import responses
from urllib.parse import urlsplit

from tests.support.connection import Connection, stamp_arrivals
from tests.support.replies import Reply, cut_short, drip, endless, hang, page, raw, redirect, reset, status, text
from tests.support.request_log import Request, RequestLog

__all__ = [
    "Reply",
    "Request",
    "Site",
    "cut_short",
    "drip",
    "endless",
    "hang",
    "page",
    "raw",
    "redirect",
    "reset",
    "status",
    "text",
]

_LOOPBACK = re.compile(r"127(\.\d+){3}|\[::1\]")


class Site:
    def __init__(self, routes=None, *, hosts=(), tls: ssl.SSLContext | None = None):
        """Listen on 127.0.0.1, on the addresses in `hosts`, and on any address that `url` is asked about.

        Other addresses refuse connections. Names are told apart by the Host header, and need a name server.
        """
        self.routes = {} if routes is None else routes
        self.port = 0
        self._tls = tls
        self._requests: list[Request] = []
        self._turns: Counter[tuple[str, str]] = Counter()
        self._failures: list[Exception] = []
        self._listeners: dict[str, socket.socket] = {}
        self._tasks: set[asyncio.Task] = set()
        self._connection_ids = itertools.count(1)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        for host in ("127.0.0.1", *hosts):
            self.listen(host)

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_) -> None:
        self.close()

    def url(self, path: str = "/", host: str = "127.0.0.1") -> str:
        self.listen(host)
        return f"{'https' if self._tls else 'http'}://{host}:{self.port}{path}"

    def listen(self, host: str) -> None:
        if host in self._listeners or not _LOOPBACK.fullmatch(host):
            return
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), self.port), family=family, backlog=1024)
        self.port = listener.getsockname()[1]
        self._listeners[host] = listener
        self.listen_on(listener)

    def go_away(self, seconds: float, host: str = "127.0.0.1") -> None:
        """Drop the connections to an address, and refuse new ones for a time. Any thread may call this."""
        self._loop.call_soon_threadsafe(self._go_away, seconds, host)

    def _go_away(self, seconds: float, host: str) -> None:
        listener = self._listeners[host]
        if not self._loop.remove_reader(listener):
            return
        listener.close()
        # Bound and not listening, it refuses connections and keeps the port.
        self._listeners[host] = listener = socket.socket()
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, self.port))
        for task in self._tasks:
            if task.get_name() == host:
                task.cancel()
        if seconds < math.inf:
            self._loop.call_later(seconds, self.listen_on, listener)

    def listen_on(self, listener: socket.socket) -> None:
        listener.listen(1024)
        listener.setblocking(False)
        stamp_arrivals(listener)
        self._loop.call_soon_threadsafe(self._loop.add_reader, listener, self._accept, listener)

    @property
    def log(self) -> RequestLog:
        return RequestLog(sorted(self._requests, key=lambda request: request.arrived))

    def clear_log(self) -> None:
        self._requests.clear()

    def wait_for_requests(self, count: int, timeout: float = 60) -> None:
        deadline = time.monotonic() + timeout
        while len(self._requests) < count:
            assert time.monotonic() < deadline, f"only {len(self._requests)} of {count} requests came"
            time.sleep(0.005)

    def close(self) -> None:
        """Stop serving, and raise whatever a route raised."""
        if self._loop.is_closed():
            return
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._failures:
            raise self._failures[0]

    async def _shut_down(self) -> None:
        for listener in self._listeners.values():
            self._loop.remove_reader(listener)
            listener.close()
        await asyncio.sleep(0)  # Lets the newest tasks start, so that they close their sockets.
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._loop.shutdown_asyncgens()

    def _accept(self, listener: socket.socket) -> None:
        try:
            sock, _ = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return
        task = self._loop.create_task(self._serve(sock), name=sock.getsockname()[0])
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, sock: socket.socket) -> None:
        connection = Connection(sock, self._tls, on_hang_up=asyncio.current_task().cancel)
        connection_id = next(self._connection_ids)
        reply = Reply()
        try:
            while not (reply.close or reply.reset):
                request = await _read_request(connection, connection_id)
                self._requests.append(request)
                reply = await self._answer(request, connection)
                if request.headers.get("connection", "").lower() == "close":
                    break
        except (ConnectionError, ssl.SSLError):
            pass  # Clients may hang up whenever they like.
        except Exception as failure:
            self._failures.append(failure)
        finally:
            connection.close(reply.reset)

    async def _answer(self, request: Request, connection: Connection) -> Reply:
        try:
            reply = await self._reply_to(request)
            if reply.delay:
                await asyncio.sleep(reply.delay)
            request.status = None if reply.raw else reply.status
            # Read before each write: once the client has the last byte, it may rightly send its next request.
            last_write = time.time()
            async for data in _serialize(reply, request.method):
                last_write = time.time()
                await connection.write(data)
                request.sent += len(data)
        except BaseException:
            request.ended = time.time()
            raise
        request.ended = last_write
        return reply

    async def _reply_to(self, request: Request) -> Reply:
        route = self.routes
        while not isinstance(route, Reply):
            if route is None:
                route = status(404)
            elif isinstance(route, str):
                route = Reply(route)
            elif isinstance(route, dict):
                route = route.get(request.host + request.path, route.get(request.path))
            elif isinstance(route, list):
                turn = self._turns[request.host, request.path]
                self._turns[request.host, request.path] += 1
                route = route[min(turn, len(route) - 1)]
            else:
                route = await route if inspect.isawaitable(route) else route(request)
        return route


async def _read_request(connection: Connection, connection_id: int) -> Request:
    first, *lines = (await connection.read_until(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
    arrived = connection.arrived
    method, path, _ = first.split(" ")
    headers: dict[str, str] = {}
    for line in lines:
        name, _, value = line.partition(":")
        name, value = name.lower(), value.strip()
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    body = await connection.read(int(headers.get("content-length", 0)))
    host = urlsplit("//" + headers.get("host", "")).hostname or ""
    return Request(host, path, method, headers, body, connection_id, arrived)


async def _serialize(reply: Reply, method: str) -> AsyncIterator[bytes]:
    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
    head, chunked = (b"", False) if reply.raw else _head(reply, body)
    if not reply.raw and (method == "HEAD" or reply.status in (204, 304)):
        yield head
    elif isinstance(body, bytes):
        yield head + body
    else:
        yield head
        async for chunk in _chunks(body):
            yield b"%x\r\n%b\r\n" % (len(chunk), chunk) if chunked and chunk else chunk
        if chunked:
            yield b"0\r\n\r\n"


def _head(reply: Reply, body) -> tuple[bytes, bool]:
    """The status line and headers, and whether they announce chunks."""
    headers = list(reply.headers.items() if isinstance(reply.headers, dict) else reply.headers)
    given = {name.lower() for name, _ in headers}
    if reply.content_type and "content-type" not in given:
        headers.append(("Content-Type", reply.content_type))
    chunked = False
    if given.isdisjoint({"content-length", "transfer-encoding"}):
        chunked = not isinstance(body, bytes)
        headers.append(("Transfer-Encoding", "chunked") if chunked else ("Content-Length", len(body)))
    if reply.close:
        headers.append(("Connection", "close"))
    lines = [f"HTTP/1.1 {reply.status} {responses.get(reply.status, 'Unknown')}"]
    lines += [f"{name}: {value}" for name, value in headers]
    return "\r\n".join([*lines, "", ""]).encode(), chunked


async def _chunks(body) -> AsyncIterator[bytes]:
    if isinstance(body, AsyncIterable):
        async for chunk in body:
            yield chunk
    else:
        for chunk in body:
            yield chunk
            await asyncio.sleep(0)  # An endless body must not starve the other connections.
