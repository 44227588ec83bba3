"""The retry middleware. A retry goes back to the frontier, and so through the host's gate."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.components.context import Settled, visit_of, worker_of
from crawlerproj.errors import InputError, UrlError
from crawlerproj.tasks import BARE, ROBOTS, Baggage
from crawlerproj.urls import normalize
from crawlerproj.worker.visit import Visit

PASSING_ERRORS = frozenset({"dns_failed", "protocol", "refused", "timeout"})
#: The failures of https after which a bare domain is tried over http, if no connection was made.
NO_HTTPS = frozenset({"protocol", "refused", "timeout", "tls"})
MAX_STALE = 3
#: The wait before knocking again where nobody was in. No request went out, so the host's delay gives none.
KNOCK_PAUSE = 0.5


class Retry:
    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._worker = worker_of(crawler)
        self._times = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
        try:
            self._statuses = frozenset(map(int, settings.getlist("RETRY_HTTP_CODES")))
        except ValueError:
            raise InputError("setting RETRY_HTTP_CODES must be a list of statuses, such as 500,503") from None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status in self._statuses and (visit := visit_of(request)):
            self._retry(request, visit)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if not isinstance(exception, UrlError) or (visit := visit_of(request)) is None:
            return
        if visit.entry.flags & BARE and exception.kind in NO_HTTPS and not exception.connected:
            if not visit.entry.flags & ROBOTS:
                self._fall_back(visit, exception)
        elif exception.stale and visit.baggage.stale < MAX_STALE:
            visit.baggage.stale += 1
            visit.again()
            raise Settled
        elif visit.attempted and exception.kind in PASSING_ERRORS:
            self._retry(request, visit, 0.0 if visit.sent else KNOCK_PAUSE)

    def _retry(self, request: Request, visit: Visit, pause: float = 0.0) -> None:
        times = 0 if request.meta.get("dont_retry") else request.meta.get("max_retry_times", self._times)
        if visit.baggage.attempts < times:
            visit.baggage.attempts += 1
            visit.pause = max(visit.pause, pause)
            visit.again()
            raise Settled

    def _fall_back(self, visit: Visit, error: UrlError) -> None:
        entry = visit.entry
        url = normalize("http" + entry.url.removeprefix("https")) or entry.url
        baggage = Baggage(root=visit.baggage.root, first_try=visit.failure(error, check=self._worker.plan.check))
        self._worker.pump.batch.entries.append(entry._replace(url=url, flags=entry.flags & ~BARE, extra=baggage.pack()))
        raise Settled
