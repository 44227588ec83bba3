"""Answering the browser's requests from our own downloader, so that all that holds for the crawl's holds for them."""

import re
from collections import Counter

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from crawlerproj.browser.messages import Answer, Asked
from crawlerproj.downloader.responses import status_text
from crawlerproj.downloader.site_copies import copy_at
from crawlerproj.downloadermiddlewares.retry import PASSING_ERRORS
from crawlerproj.errors import FatalError, UrlError
from crawlerproj.records import FailedRequest
from crawlerproj.urls import host_of, normalize
from crawlerproj.worker.component import Component
from crawlerproj.worker.host_cache import THROTTLED
from crawlerproj.worker.visit import PAGE_VISIT, Visit

# The crawler says who it is and what it has already, and the download handler frames the request.
_OURS = re.compile("Accept-.*|User-Agent|Sec-Ch-.*|If-(?:None|Modified)-.*|Host|Connection|Content-Length").fullmatch
# docsify looks for these in each folder up to the root.
_OPTIONAL = re.compile(r"/_(?:sidebar|navbar|coverpage|404)\.md$").search


def answer_from(response: Response) -> Answer:
    headers = [(name, value) for name, values in response.headers.items() for value in values]
    return Answer(response.status, headers, response.body)


class PageRequests(Component):
    """The network of one page. `sending` counts this worker's requests that have had their turn, by URL."""

    def __init__(self, crawler: Crawler, visit: Visit, sending: Counter[str]) -> None:
        super().__init__(crawler)
        self._visit, self._sending = visit, sending
        self._copy = copy_at(self.worker, visit)
        #: By URL and method.
        self.failures: dict[tuple[str, str], FailedRequest] = {}
        #: The URLs that the crawl's arguments keep it from.
        self.barred: set[str] = set()

    def is_queued(self, url: str) -> bool:
        return self._located(url) not in self._sending

    async def fetch(self, asked: Asked) -> Answer | None:
        if (url := self._located(asked.url)) is None:
            return None
        if not self.worker.discovery.may_load(self._visit, url):
            self.barred.add(url)
            return None
        try:
            response = await self._download(url, asked)
        except UrlError as error:
            self._note(asked, url, error)
            return None
        except IgnoreRequest:
            return None
        except FatalError as error:
            self.worker.fail(error)
            return None
        if response.status >= 400 and not _OPTIONAL(url):
            self._note(asked, url, UrlError("http", status_text(response.status), status=response.status))
        else:
            self.failures.pop((url, asked.method), None)
        return answer_from(response)

    def _located(self, url: str) -> str | None:
        return normalize(self._copy.locate(url) if self._copy else url)

    async def _download(self, url: str, asked: Asked) -> Response:
        config = self.worker.config
        headers = {name: value for name, value in asked.headers.items() if not _OURS(name)}
        meta = {PAGE_VISIT: self._visit, "verbatim_url": True, "dont_redirect": True, "dont_cache": asked.is_poll}
        meta["download_fail_on_dataloss"] = True
        # Scrapy's middleware repeats the statuses that may pass, but does not know our errors.
        may_repeat = config.RETRY_ENABLED and asked.method == "GET" and not asked.is_poll
        tries = config.RETRY_TIMES * may_repeat
        while True:
            if detail := (await self.worker.lease_loop.notes_of(host_of(url))).text(THROTTLED):
                raise UrlError("throttled", detail)
            own = meta | {"dont_retry": not may_repeat, "is_last_try": not tries}
            request = Request(url, NO_CALLBACK, asked.method, headers, asked.body, meta=own)
            try:
                return await self.crawler.engine.download_async(request)
            except UrlError as error:
                if not error.stale and (not tries or error.kind not in PASSING_ERRORS or request.meta["dont_retry"]):
                    raise
                if (tries := tries - 1) < -1:
                    raise

    def _note(self, asked: Asked, url: str, error: UrlError) -> None:
        if not asked.is_poll:
            self.failures[url, asked.method] = {
                "url": url,
                "method": asked.method,
                "status": error.status,
                "error": error.kind,
                "error_detail": error.detail,
            }
