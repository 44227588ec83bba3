"""The middleware that ends a visit without a request, where making one would be wrong or of no use."""

from scrapy import Request

from crawlerproj.downloader.turn_downloader import BlockedError
from crawlerproj.errors import UrlError
from crawlerproj.job.entry_state import CHECK, INVALID, ROBOTS, START
from crawlerproj.policy.traps import trap_reason
from crawlerproj.worker.component import Component
from crawlerproj.worker.failures import retried_over_https
from crawlerproj.worker.host_cache import THROTTLED
from crawlerproj.worker.visit import VisitHandled

#: A URL that was in hand at this many deaths of a worker is taken for their cause.
MAX_LOSSES = 6


class PreflightMiddleware(Component):
    def process_request(self, request: Request) -> None:
        if (visit := self.worker.downloading.get(request)) is None:
            return
        lease, flags = visit.lease, visit.entry.flags
        if lease.superseded:
            raise VisitHandled
        if visit.state.failure:
            instead, visit.state.failure, visit.is_changed = retried_over_https(visit), None, True
            if instead:
                self.worker.lease_loop.batch.entries.append(instead)
                raise VisitHandled
        if flags & INVALID:
            raise UrlError("invalid_url", "it is not a valid http or https URL")
        if lease.is_blocked:
            raise BlockedError
        if lease.losses >= MAX_LOSSES and not flags & ROBOTS:
            raise UrlError("too_complex", f"a worker died {lease.losses} times while it had this URL in hand")
        if not flags & (START | ROBOTS):
            entry, config = visit.entry, self.worker.config
            if config.TRAPS_ENABLED and (
                reason := trap_reason(entry.url, config.URLLENGTH_LIMIT, entry.referrer, entry.depth)
            ):
                raise UrlError("trap", reason)
            if 0 < (budget := config.MAX_PAGES_PER_HOST) <= lease.position and not flags & CHECK:
                raise UrlError("trap", f"the host has had its {budget} pages (MAX_PAGES_PER_HOST)")
        self.worker.health.check(visit)
        if detail := visit.notes.text(THROTTLED):
            raise UrlError("throttled", detail, connected=True)
