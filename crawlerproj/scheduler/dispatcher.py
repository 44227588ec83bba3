"""From a visit to its Scrapy request, and from the request's end to the spider, so that each ends in a record."""

import asyncio
import inspect
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, cast

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import MetaRefreshMiddleware
from scrapy.exceptions import CloseSpider, IgnoreRequest, NotConfigured
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError, HttpErrorMiddleware
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from crawlerproj.downloader.lease_downloader import Replaced
from crawlerproj.downloader.responses import response_record
from crawlerproj.downloader.stored_requests import Added, unpack_request
from crawlerproj.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from crawlerproj.errors import FatalError, UrlError
from crawlerproj.frontier.messages import Outcome
from crawlerproj.job.entry_state import INVALID, PROBE, ROBOTS, START
from crawlerproj.policy.scope import scope_test
from crawlerproj.records import Record
from crawlerproj.scheduler.own_requests import own_method, queue_replacement
from crawlerproj.urls import authority_of
from crawlerproj.worker.body_limits import body_limit
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import VISIT, Visit, VisitHandled, is_record

logger = logging.getLogger(__name__)


class Dispatcher(Component):
    def __init__(self, crawler: Crawler, spider: Spider) -> None:
        super().__init__(crawler)
        self._spider = spider
        self._robots = crawler.get_downloader_middleware(RobotsTxtMiddleware) or RobotsTxtMiddleware(crawler)
        self._http_errors = HttpErrorMiddleware.from_crawler(crawler)
        self._sends_referer = crawler.settings.getbool("REFERER_ENABLED")
        self._reported: Failure | None = None
        crawler.signals.connect(self._on_spider_error, signals.spider_error)
        crawler.signals.connect(self._on_item_error, signals.item_error)

    def request_for(self, visit: Visit) -> Request:
        entry, own = visit.entry, visit.state.request
        meta = {"verbatim_url": True, "depth": entry.depth, "body_limit": body_limit(self.worker, visit)}
        if visit.unstored:
            meta = visit.unstored.meta | meta | {VISIT: visit}
            visit.request = visit.unstored.replace(callback=self._on_response, errback=self._on_failure, meta=meta)
            return visit.request
        options: dict[str, Any] = {}
        if own:
            meta = (unpack_request(own, "meta") or {}) | meta
            names = ("method", "headers", "body", "cookies", "cb_kwargs")
            options = {name: unpack_request(own, name) for name in names if name in own}
        if own and "callback" in own and self._sends_referer and (referrer := _referer_for(visit)):
            options["headers"] = {b"Referer": [Added(referrer.encode())]} | (options.get("headers") or {})
        if visit.state.chain:
            meta["redirect_urls"] = [hop.record["url"] for hop in visit.state.chain]
        url = "about:invalid" if entry.flags & INVALID else entry.url
        callback = self._on_prerequisite if entry.flags & ROBOTS else self._on_response
        visit.request = request = Request(url, callback, meta=meta, errback=self._on_failure, **options)
        self.worker.downloading[request] = visit
        return request

    def _on_prerequisite(self, response: Response) -> None:
        self._end_prerequisite(response.meta[VISIT], response)

    def _end_prerequisite(self, visit: Visit, outcome: Response | UrlError) -> None:
        if visit.entry.flags & PROBE:
            self.worker.health.end_probe(visit)
        elif isinstance(outcome, UrlError):
            self._robots.failed(visit, outcome)
        else:
            self._robots.received(visit, outcome)

    async def _on_response(self, response: Response, **arguments: Any) -> AsyncIterator[Any]:
        visit: Visit = response.meta[VISIT]
        for record in self._conclude(visit, has_own_record=True):
            yield record
        has_item = False
        requests: list[Request] = []
        async for output in self._outputs(visit, response, arguments):
            if isinstance(output, Request):
                requests.append(output)
            else:
                has_item = True
                yield output
        for request in sorted(requests, key=lambda request: -request.priority):
            yield request
        if not (has_item and visit.tally):
            assert response.request is not None
            record = response_record(visit, response.request, response, check=self.worker.spec.check)
            if visit.raised:
                record["error"], record["error_detail"] = "failed", f"the spider raised {visit.raised}"
            visit.count(record)
            if not has_item:
                yield record

    def _outputs(self, visit: Visit, response: Response, arguments: dict[str, Any]) -> AsyncIterator[Any]:
        """`parse` gets every status. As in Scrapy, a callback of the spider's own gets only those that it asks for."""
        own = visit.unstored.callback if visit.unstored else (visit.state.request or {}).get("callback")
        try:
            if own and own != self._spider.parse:
                self._http_errors.process_spider_input(response)
                if isinstance(onward := self._refreshed(response), Request):
                    return as_async_generator([_adopt(onward, visit)])
        except HttpError:
            failure = Failure()  # type: ignore[no-untyped-call]
            failure.request = response.request  # type: ignore[attr-defined]
            return self._call(visit, "errback", None, failure, {})
        return self._call(visit, "callback", self._spider.parse, response, arguments)

    def _refreshed(self, response: Response) -> Request | Response:
        with suppress(IgnoreRequest, NotConfigured):
            assert response.request is not None
            return MetaRefreshMiddleware.from_crawler(self.crawler).process_response(response.request, response)
        return response

    async def _on_failure(self, failure: Failure) -> AsyncIterator[Any]:
        request: Request = failure.request  # type: ignore[attr-defined]
        visit: Visit = request.meta[VISIT]
        if isinstance(failure.value, HttpError):
            # Scrapy's HttpErrorMiddleware, where a user turns it on, keeps a response from the callback only.
            for record in self._withheld(visit, request, failure.value.response):
                yield record
            return
        error = self._error_in(failure, visit)
        if visit.outcome is not Outcome.DONE:
            return
        if error and visit.entry.flags & ROBOTS:
            self._end_prerequisite(visit, error)
            return
        for record in self._conclude(visit, has_own_record=error is not None):
            yield record
        if error:
            record = _better_of(visit.failure(error, check=self.worker.spec.check), visit.state.first_try, error)
            visit.count(record)
            yield record
            async for output in self._call(visit, "errback", None, failure, {}):
                yield output

    def _withheld(self, visit: Visit, request: Request, response: Response) -> list[Record]:
        if visit.entry.flags & ROBOTS:
            self._end_prerequisite(visit, response)
            return []
        record = response_record(visit, request, response, check=self.worker.spec.check)
        visit.count(record)
        return [*self._conclude(visit, has_own_record=True), record]

    def _on_spider_error(self, failure: Failure) -> None:
        if failure is not self._reported:
            # What was on its way through the middleware is gone, so its URL must not be acknowledged.
            self.worker.fail(FatalError(f"a spider middleware failed: {failure.value!r}"))

    async def _on_item_error(self, item: Any, response: Any, spider: Spider) -> None:
        """A subclass's own item is lost alone. A URL must not be done with no record, so that is written as it is."""
        self.worker.spider_errors += 1
        if is_record(item):
            arguments = {"item": item, "response": response, "spider": spider}
            await self.crawler.signals.send_catch_log_async(signals.item_scraped, **arguments)

    def _conclude(self, visit: Visit, *, has_own_record: bool) -> list[Record]:
        """Return the records of the redirects that led to a visit, now that their chain has ended."""
        if has_own_record and visit.entry.flags & START and self.worker.spec.sitemap:
            self._robots.seek_sitemaps(visit)
        if not visit.state.chain:
            return []
        if has_own_record and visit.entry.flags & START:
            self._note_move(visit.state.chain[0].record["url"], visit.entry.url)
        own = visit.entry.url if has_own_record else None
        return [hop.record for hop in visit.state.chain if hop.record["url"] != own]

    def _note_move(self, start: str, end: str) -> None:
        is_same_site = authority_of(start).removeprefix("www.") == authority_of(end).removeprefix("www.")
        scope = self.worker.spec.scope
        if not (is_same_site or scope in ("page", "any") or (scope == "domain" and scope_test(scope, start, "")(end))):
            self.worker.summary_notes.add("moved_start", start, end)

    def _error_in(self, failure: Failure, visit: Visit) -> UrlError | None:
        """Return what a failure means for the URL, or None if the visit has been dealt with."""
        error = failure.value
        if isinstance(error, UrlError):
            return error
        try:
            if isinstance(error, Replaced):
                return queue_replacement(self.worker, self._spider, visit, error.request)
            if isinstance(error, FatalError):
                raise error
        except FatalError as fatal:
            self.worker.fail(fatal)
            visit.give_back()
            return None
        if isinstance(error, VisitHandled):
            return None
        if isinstance(error, IgnoreRequest):
            return UrlError("protocol", f"a middleware dropped it: {error}".removesuffix(": "))
        logger.error("Unexpected failure of %s", visit.entry.url, exc_info=error)
        return UrlError("failed", f"unexpected {type(error).__name__}")

    async def _call(
        self,
        visit: Visit,
        role: str,
        default: Callable[..., Any] | None,
        argument: Response | Failure,
        arguments: dict[str, Any],
    ) -> AsyncIterator[Any]:
        """Yield what the spider's callback or errback gives. If it raises, the URL still gets its record."""
        try:
            method = own_method(self._spider, visit, role) or default
            result = method(argument, **arguments) if method else None
            if inspect.iscoroutine(result):
                result = await result
            if inspect.isasyncgen(result):
                async for output in result:
                    if output is not None:
                        yield _adopt(output, visit)
            else:
                for output in result if inspect.isgenerator(result) else arg_to_iter(result):
                    if output is not None:
                        yield _adopt(output, visit)
        except FatalError as error:
            self.worker.fail(error)
        except (asyncio.CancelledError, GeneratorExit, KeyboardInterrupt):
            raise
        except BaseException as error:  # A panic in a Rust library is no Exception.
            if not isinstance(error, CloseSpider):
                self.worker.spider_errors += 1
                visit.raised = type(error).__name__
            self._reported = Failure()  # type: ignore[no-untyped-call]
            self.crawler.engine.scraper.handle_spider_error(self._reported, cast("Request", visit.request), argument)


def _referer_for(visit: Visit) -> str | None:
    """As in Scrapy, for a request with a callback of the spider's own. It is never sent from https to http."""
    referrer = visit.state.chain[0].record["referrer"] if visit.state.chain else visit.entry.referrer
    return None if referrer and referrer.startswith("https:") and visit.entry.url.startswith("http:") else referrer


def _adopt(output: Any, parent: Visit) -> Any:
    if isinstance(output, Request):
        output.meta[VISIT] = parent
    return output


def _better_of(record: Record, first_try: Record | None, error: UrlError) -> Record:
    """Return the one record of a bare domain: that of https, if http could not connect either."""
    if first_try is None or error.connected:
        return record
    first_try["error_detail"] = f"{first_try['error_detail']}; over http: {error.detail}"
    return first_try
