"""The middleware that ends a visit without a request, where making one would be wrong or of no use."""

from functools import cached_property
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.errors import UrlError
from crawlerproj.extensions.component import VisitHandled, shared_setting, visit_of, worker_of
from crawlerproj.job.entry_state import CHECK, INVALID, ROBOTS, START
from crawlerproj.policy.traps import trap_reason
from crawlerproj.worker.health_tracker import verdict_of
from crawlerproj.worker.host_cache import THROTTLED

#: A URL that was in hand at this many deaths of a worker is taken for their cause.
MAX_LOSSES = 6


class PreflightMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = worker_of(crawler)
        self._max_length = crawler.settings.getint("URLLENGTH_LIMIT")
        self._avoids_traps = crawler.settings.getbool("TRAPS_ENABLED")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @cached_property
    def _budget(self) -> int:
        return int(shared_setting(self._crawler, "MAX_PAGES_PER_HOST"))

    def process_request(self, request: Request) -> None:
        if (visit := visit_of(request)) is None:
            return
        lease, flags = visit.lease, visit.entry.flags
        if lease.superseded:
            raise VisitHandled
        if flags & INVALID:
            raise UrlError("invalid_url", "it is not a valid http or https URL")
        if lease.losses >= MAX_LOSSES and not flags & ROBOTS:
            raise UrlError("too_complex", f"a worker died {lease.losses} times while it had this URL in hand")
        if not flags & (START | ROBOTS):
            entry = visit.entry
            if self._avoids_traps and (reason := trap_reason(entry.url, self._max_length, entry.referrer, entry.depth)):
                raise UrlError("trap", reason)
            if 0 < self._budget <= lease.position and not flags & CHECK:
                raise UrlError("trap", f"the host has had its {self._budget} pages (MAX_PAGES_PER_HOST)")
        if (health := self._worker.health.of(visit)).verdict:
            raise verdict_of(health)
        if detail := visit.notes.text(THROTTLED):
            raise UrlError("throttled", detail, connected=True)
