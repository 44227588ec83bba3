"""What came of a plain spider's request: its record, and whether it is done or is kept as failed."""

from collections.abc import Callable

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.spiders import CrawlSpider
from twisted.python.failure import Failure

from crawlerproj.downloader.other_handlers import meaning_of
from crawlerproj.downloader.responses import content_type_of, status_text
from crawlerproj.downloader.turn_downloader import BlockedError
from crawlerproj.errors import ErrorKind
from crawlerproj.extensions.request_records import RequestRecords
from crawlerproj.records import Record, new_record
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import Visit
from crawlerproj.worker.work import Work, current_work, described

#: What Scrapy's middlewares count in `meta`, and a request that is retried begins afresh.
_SPENT = ("retry_times", "proxy_retry_times")
#: The only sign of which middleware has dropped a request.
_FORBIDDEN = "Forbidden by robots.txt"


class Outcomes(Component):
    def __init__(self, crawler: Crawler, spider: Spider) -> None:
        super().__init__(crawler)
        self._spider = spider
        records = crawler.get_extension(RequestRecords)
        self._write: Callable[[Record], None] = records.write if records else lambda record: None
        crawler.signals.connect(self._spider_raised, signals.spider_error)
        crawler.signals.connect(self._pipeline_raised, signals.item_error)

    def conclude(self, work: Work, result: Response | Request | BaseException | None) -> None:
        """Take a request that the spider is done with. With no result, it was broken off."""
        work.is_over = True
        if result is None:
            return
        if work.has_changed_copy and work.has_changed_copy():
            self.worker.warn_once(
                "shared",
                f"The callback for {work.record['url']} changed an object that other requests carry too. It had a "
                "copy, so they will not see the change. Pass the object from one request to the next instead.",
            )
        self._describe(work, result)
        self._write(work.record)
        visit = work.root.visit
        if work.has_failed and not visit:
            self.worker.unkept_failures += 1
        elif visit and work.has_failed and (work.visit or work.record["error"] != "http" or not visit.state.failure):
            visit.keep(work.record)
        elif work.visit:
            work.visit.tally = work.visit.tally or ("dropped" if work.is_dropped else "ok")
        work.root.finish_one()

    def end_unasked(self, visit: Visit, kind: ErrorKind, detail: str) -> None:
        """Keep a stored request that is not made, and of which the spider so hears nothing."""
        record = new_record(visit.entry.url, visit.entry.depth, visit.entry.referrer)
        record["error"], record["error_detail"] = kind, detail
        self._write(record)
        visit.keep(record)
        self.worker.acknowledger.add(visit)

    def acknowledge(self, visit: Visit) -> None:
        if visit.state.failure and (stored := visit.state.request):
            stored["meta"] = {name: value for name, value in stored.get("meta", {}).items() if name not in _SPENT}
        self.worker.acknowledger.add(visit)

    def _describe(self, work: Work, result: Response | Request | BaseException) -> None:
        request, record = work.request, work.record
        assert request is not None
        if isinstance(result, Request):
            if result.meta.get("redirect_times", 0) > request.meta.get("redirect_times", 0):
                reason = result.meta.get("redirect_reasons", [None])[-1]
                record["status"], record["redirect_to"] = reason if isinstance(reason, int) else 200, result.url
            else:
                record["warning"] = "a middleware queued another request in its place, such as a further try"
        elif isinstance(result, Response):
            record["status"], record["size"] = result.status, len(result.body)
            record["content_type"] = content_type_of(result)
            record["elapsed_ms"] = round(request.meta.get("download_latency", 0) * 1000)
            if result.status >= 400 or (result.status >= 300 and not work.is_accepted):
                self._note(work, "http", status_text(result.status), is_failure=not work.is_accepted)
        elif isinstance(result, BlockedError):
            work.fail(result.kind, result.detail)
        elif isinstance(result, IgnoreRequest):
            work.is_dropped = True
            self._note(work, "robots" if str(result) == _FORBIDDEN else "protocol", described(result), is_failure=False)
        else:
            self._note(work, meaning_of(result)[0], described(result), is_failure=True)

    def _note(self, work: Work, kind: ErrorKind, detail: str, *, is_failure: bool) -> None:
        assert work.request is not None
        if is_failure and not self._has_errback(work.request):
            work.fail(kind, detail)
        elif not work.has_failed:
            work.record["error"], work.record["error_detail"] = kind, detail

    def _has_errback(self, request: Request) -> bool:
        """A CrawlSpider gives each request one, which does nothing unless the request's rule has its own."""
        spider, rule = self._spider, request.meta.get("rule", -1)
        is_by_rule = getattr(request.errback, "__module__", None) == CrawlSpider.__module__
        if is_by_rule and isinstance(spider, CrawlSpider) and rule in range(len(spider.rules)):
            return spider.rules[rule].errback is not None
        return request.errback is not None

    def _spider_raised(self, failure: Failure) -> None:
        if work := current_work():
            work.fail("failed", f"the spider raised {described(failure.value)}")  # type: ignore[arg-type]

    def _pipeline_raised(self, failure: Failure) -> None:
        if work := current_work():
            work.fail("failed", f"a pipeline raised {described(failure.value)}")  # type: ignore[arg-type]
