"""The retry middleware: it tells each host's health what came of a request, and queues a failed URL again."""

from scrapy import Request
from scrapy.http import Response

from crawlerproj.downloader.responses import status_text
from crawlerproj.errors import UrlError
from crawlerproj.job.entry_state import BARE, PROBE, ROBOTS, EntryState
from crawlerproj.policy.host_health import Health, Trouble, trouble_of_error, trouble_of_status
from crawlerproj.urls import normalize
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import Visit, VisitHandled

PASSING_ERRORS = frozenset({"dns_failed", "protocol", "refused", "timeout"})
#: The failures of https after which a bare domain is tried over http, if no connection was made.
NO_HTTPS = frozenset({"protocol", "refused", "timeout", "tls"})
MAX_STALE = 3


class RetryMiddleware(Component):
    def process_request(self, request: Request) -> None:
        if (visit := self.worker.downloading.get(request)) and (health := self.worker.health.of(visit)).cause:
            self.worker.health.count_tries(visit, health)
            is_last_try = 0 < visit.state.attempts >= self._retries_for(request)
            if self.worker.health.put_off(visit, health, is_last_try=is_last_try):
                raise VisitHandled

    def process_response(self, request: Request, response: Response) -> Response:
        if (visit := self.worker.downloading.get(request)) is None or "skipped" in response.flags:
            return response
        status, health = response.status, None
        is_cut_short = status < 300 and "dataloss" in response.flags
        if is_cut_short:
            health = self.worker.health.failed(visit, Trouble.CUT_SHORT, "the body broke off")
        elif trouble := trouble_of_status(status):
            health = self.worker.health.failed(visit, trouble, status_text(status))
        else:
            # In a recrawl, a healthy host may give nothing but 304.
            has_page = (status == 200 and bool(response.body)) or (status == 304 and visit.is_conditional)
            self.worker.health.answered(visit, has_body=has_page)
        if is_cut_short or status in self.worker.config.RETRY_HTTP_CODES or (health and health.is_away):
            self._retry(request, visit, health)
        return response

    def process_exception(self, request: Request, exception: Exception) -> Response | None:
        if not isinstance(exception, UrlError) or (visit := self.worker.downloading.get(request)) is None:
            return None
        if exception.stale and exception.status == 408 and (visit.state.stale or visit.state.attempts):
            return Response(request.url, 408)  # A second time, it is the page's own.
        if exception.stale and visit.state.stale < MAX_STALE:
            visit.state.stale += 1
            visit.again()
            raise VisitHandled
        if visit.entry.flags & BARE and exception.kind in NO_HTTPS and not exception.connected:
            if not visit.entry.flags & ROBOTS:
                self._fall_back(visit, exception)
        elif visit.attempted and (trouble := trouble_of_error(exception)):
            self._after_error(request, visit, exception, trouble)
        return None

    def _after_error(self, request: Request, visit: Visit, error: UrlError, trouble: Trouble) -> None:
        if error.kind not in PASSING_ERRORS and not self.worker.health.has_answered(visit):
            return
        health = self.worker.health.failed(visit, trouble, error.detail, is_known_server=error.was_reachable)
        # The tries of one URL are enough to show that there is no server.
        is_absent = trouble is Trouble.UNREACHABLE and not (health.has_answered or error.proxy)
        if is_absent and health.failures > max(self.worker.config.RETRY_TIMES, 1):
            self.worker.health.close(visit, health, error.kind)
        else:
            self._retry(request, visit, health)

    def _retries_for(self, request: Request) -> int:
        if not self.worker.config.RETRY_ENABLED or request.meta.get("dont_retry"):
            return 0
        return int(request.meta.get("max_retry_times", self.worker.config.RETRY_TIMES))

    def _retry(self, request: Request, visit: Visit, health: Health | None) -> None:
        if visit.entry.flags & PROBE:
            return
        may_repeat = self.worker.config.RETRY_ENABLED and not request.meta.get("dont_retry")
        if health and health.is_away and (may_repeat or not visit.sent):
            visit.again()
            raise VisitHandled
        retries = self._retries_for(request)
        if visit.state.attempts < retries + (health.spare_tries if health and retries else 0):
            visit.state.attempts += 1
            if health and visit.entry.flags & ROBOTS and visit.state.attempts == retries:
                self.worker.health.delay_last_try(visit, health)
            # A page that hangs holds up the next depth, so its next try runs beside the rest of this one.
            visit.again(at_front=self.worker.health.is_isolated(visit))
            raise VisitHandled
        if health:
            self.worker.health.blame_page(visit, health)

    def _fall_back(self, visit: Visit, error: UrlError) -> None:
        entry = visit.entry
        url = normalize("http" + entry.url.removeprefix("https")) or entry.url
        state = EntryState(root=visit.state.root, first_try=visit.failure(error, check=self.worker.spec.check))
        self.worker.lease_loop.batch.entries.append(
            entry._replace(url=url, flags=entry.flags & ~BARE, extra=state.pack())
        )
        raise VisitHandled
