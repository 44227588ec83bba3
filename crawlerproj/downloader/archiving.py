"""WARC_STORE: a download ends only once it is in the archive, and so no URL is acknowledged before that."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from http.client import responses
from pathlib import Path
from typing import TypeVar

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from crawlerproj.config import config_of
from crawlerproj.downloader.middleware_chain import Download
from crawlerproj.downloader.stored_requests import WARC_PLACE
from crawlerproj.errors import InputError, OutputError, UrlError
from crawlerproj.net.transcript import Transcript
from crawlerproj.policy.changes import warc_place_of
from crawlerproj.urls import WEB_SCHEMES, without_credentials
from crawlerproj.worker.component import Component

try:
    from crawlerproj.output.warc_folder import WarcFolder
    from crawlerproj.output.warc_records import Capture
except ModuleNotFoundError as missing:
    raise InputError(f"WARC_STORE needs {missing.name}: pip install 'crawlerproj[warc]'") from None

_T = TypeVar("_T")
#: From an error's kind or a response's flag to the reason in WARC-Truncated.
_CUT_BY = {"timeout": "time", "too_large": "length", "partial": "length", "dataloss": "disconnect"}


class Archiver(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        config = config_of(crawler.settings, ("WARC_STORE", "WARC_MAX_SIZE"))
        path = Path(config.WARC_STORE or "")
        if "://" in (config.WARC_STORE or ""):
            raise InputError("setting WARC_STORE must be a local folder")
        try:
            self._folder = WarcFolder(path, config.WARC_MAX_SIZE)
        except OSError as error:
            raise InputError(f"cannot write the archive in {path} (WARC_STORE): {error.strerror}") from None
        # Compressing a large body would hold up all other downloads.
        self._thread = ThreadPoolExecutor(1, "warc")
        crawler.signals.connect(self._close, signals.engine_stopped)

    async def download(self, handler: Download, request: Request) -> Response:
        if not request.url.startswith(WEB_SCHEMES):
            return await handler(request)
        began = datetime.now(UTC)
        request.meta["transcript"] = transcript = Transcript()
        try:
            response = await handler(request)
        except UrlError as error:
            if transcript.head:
                await self._add(request, began, transcript, error.kind)
            raise
        finally:
            del request.meta["transcript"]
        if not transcript.head:
            transcript = _reconstructed(request, response)
        await self._add(request, began, transcript, "dataloss" if "dataloss" in response.flags else "partial")
        return response

    async def _add(self, request: Request, began: datetime, transcript: Transcript, cause: str) -> None:
        visit = self.worker.downloading.get(request)
        truncated = None if transcript.is_whole and cause != "dataloss" else _CUT_BY.get(cause, "unspecified")
        url = without_credentials(request.url).partition("#")[0]
        original = warc_place_of(visit.earlier) if visit and visit.earlier else None
        place = await self._write(partial(self._folder.add, Capture(url, began, transcript, truncated, original)))
        request.meta[WARC_PLACE] = place
        if visit:
            visit.fields = (visit.fields or {}) | {"warc": place}

    async def _close(self) -> None:
        with suppress(OutputError):
            await self._write(self._folder.close)

    async def _write(self, step: Callable[[], _T]) -> _T:
        try:
            return await asyncio.wrap_future(self._thread.submit(step))
        except OSError as cause:
            error = OutputError(f"cannot write the archive in {self._folder.path}: {cause.strerror}")
            # Whoever made the request may take this for a failure of its URL alone.
            self.worker.fail(error)
            raise error from None


def _reconstructed(request: Request, response: Response) -> Transcript:
    """Another handler than ours tells only what Scrapy's objects hold."""
    url = urlparse_cached(request)
    target = url._replace(scheme="", netloc="", path=url.path or "/", fragment="").geturl()
    host = b"" if b"Host" in request.headers else f"\r\nHost: {url.netloc.rpartition('@')[2]}".encode()
    lines = [f"{request.method} {target} HTTP/1.1".encode() + host, request.headers.to_string()]
    status = f"HTTP/1.1 {response.status} {responses.get(response.status, '')}\r\n"
    transcript = Transcript(
        request=b"\r\n".join(filter(None, lines)) + b"\r\n\r\n" + request.body,
        head=status.encode() + response.headers.to_string(),
        is_whole={"partial", "download_stopped"}.isdisjoint(response.flags),
    )
    transcript.content.append(response.body)
    return transcript
