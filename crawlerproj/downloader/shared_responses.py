"""Downloads that one process makes for all. The response is kept as a note, for other workers and a resumed crawl."""

import json
from collections.abc import Awaitable, Callable

from scrapy import Request
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from crawlerproj.downloader.stored_values import headers_as_text
from crawlerproj.frontier.messages import LOCK, Note
from crawlerproj.policy.robots import DAY, MAX_SIZE
from crawlerproj.worker.worker import Worker

Download = Callable[[Request], Awaitable[Response | Request]]


async def download_once(worker: Worker, name: str, request: Request, download: Download) -> Response:
    """One worker downloads it, and the others wait for that. A failure, or a large body, is not kept."""
    lease_loop, lock = worker.lease_loop, LOCK + name
    async with lease_loop.turn(lock):
        if notes := (await worker.frontier.notes(lock, 0))[1]:
            url, status, fields, text = json.loads(notes[0].value)
            headers, body = Headers(fields, "latin-1"), text.encode("latin-1")
            kind = responsetypes.from_args(headers=headers, url=url, body=body)
            return kind(url, status=status, headers=headers, body=body, flags=["shared"])
        result = await download(request)
        while isinstance(result, Request):
            result = await download(result)
        if result.status < 500 and result.status != 429 and len(result.body) <= MAX_SIZE:
            fields = headers_as_text(result.headers)
            stored = json.dumps([result.url, result.status, fields, result.body.decode("latin-1")])
            lease_loop.batch.notes.append(Note(lock, "response", stored, DAY))
        return result
