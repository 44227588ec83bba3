"""A server that sends exactly the bytes it is given, and the download handler as a client for it."""

import asyncio
import re
from contextlib import suppress

import pytest
from scrapy import Request
from scrapy.settings import Settings

from crawlerproj.downloader.http_handler import HttpHandler
from crawlerproj.errors import UrlError

CLOSE = object()


def ok(body=b"hello", *lines, status=b"200 OK"):
    return b"\r\n".join([b"HTTP/1.1 " + status, b"Content-Length: %d" % len(body), *lines, b"", body])


class Wire:
    """Plays its steps after each request: bytes to send, seconds to wait, CLOSE, or `async (reader, writer)`."""

    def __init__(self, *steps, host="127.0.0.1", tls=None):
        self.steps = steps
        self.requests = []
        self.connections = 0
        self.open = 0
        self._host, self._tls = host, tls
        self._tasks = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, self._host, 0, ssl=self._tls, backlog=1024)
        self.port = self._server.sockets[0].getsockname()[1]
        host = f"[{self._host}]" if ":" in self._host else self._host
        self.url = f"{'https' if self._tls else 'http'}://{host}:{self.port}/"
        return self

    async def __aexit__(self, *exc_info):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def play(self, reader, writer):
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"Content-Length: (\d+)", head)
            self.requests.append(head + await reader.readexactly(int(length[1]) if length else 0))
            for step in self.steps:
                if step is CLOSE:
                    return
                if isinstance(step, bytes):
                    writer.write(step)
                    await writer.drain()
                else:
                    await (step(reader, writer) if callable(step) else asyncio.sleep(step))

    def _accept(self, reader, writer):
        self.connections += 1
        self.open += 1
        self._tasks.add(asyncio.create_task(self._serve(reader, writer)))

    async def _serve(self, reader, writer):
        try:
            with suppress(OSError, asyncio.IncompleteReadError):
                await self.play(reader, writer)
        finally:
            self.open -= 1
            writer.close()


class Client:
    """A handler, and all that it needs of a crawler. With no `dns`, lookups go to a closed port on loopback."""

    def __init__(self, dns=None, **settings):
        defaults = {
            "ALLOW_PRIVATE_ADDRESSES": True,
            "DNS_SERVERS": dns.address if dns else "127.0.0.1:1",
            "DOWNLOAD_FAIL_ON_DATALOSS": False,
            "DOWNLOAD_MAXSIZE": 16 << 20,
            "DOWNLOAD_TIMEOUT": 20,
            "DOWNLOAD_VERIFY_CERTIFICATES": True,
        }
        self.settings = Settings(defaults | settings)
        self.handler = HttpHandler.from_crawler(self)
        self.network = self.handler.worker.http

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exc_info):
        await self.handler.close()

    async def get(self, url, method="GET", headers=None, body=b"", **meta):
        request = Request(url, method=method, headers=headers, body=body, meta={"verbatim_url": True, **meta})
        response = await self.handler.download_request(request)
        response.request = request
        return response

    async def failure(self, url, **options):
        with pytest.raises(UrlError) as caught:
            await self.get(url, **options)
        return caught.value


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)
