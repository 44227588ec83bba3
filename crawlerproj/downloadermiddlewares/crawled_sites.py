"""Which starts a request belongs to, and so which secrets it may carry.

Starts that were given as arguments are in the crawl's spec. Those of a list or of a spider's `start()` are not, so the
worker that meets one leaves a note on its host for the others.
"""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.frontier.messages import Note
from crawlerproj.job.entry_state import START
from crawlerproj.policy.robots import DAY
from crawlerproj.policy.secret_headers import is_secret
from crawlerproj.urls import authority_of, domain_of, host_of
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import PAGE_VISIT, Visit, VisitHandled
from crawlerproj.worker.worker import Worker

PREFIX = "start "
LOOKUP_PAUSE = 0.02


class Origin(NamedTuple):
    scheme: str
    host: str
    #: With its colon, and empty for the scheme's default.
    port: str

    @classmethod
    def of(cls, url: str) -> Self:
        host = host_of(url)
        return cls(url.partition(":")[0], host, authority_of(url).removeprefix(host).removeprefix("."))

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}{self.port}"

    def covers(self, other: "Origin") -> bool:
        """Tell whether another origin is this one, or its upgrade to https on the default ports."""
        return other == self or (not self.port and other == self._replace(scheme="https"))

    def shares_site(self, other: "Origin", *, any_port: bool) -> bool:
        """Tell whether another origin is in the same registrable domain, and no less secure."""
        is_near = other.host == self.host or domain_of(other.host) == domain_of(self.host)
        return is_near and other.scheme in (self.scheme, "https") and (any_port or other.port == self.port)


def first_origin(visit: Visit) -> Origin:
    """Return where the chain of redirects that led to a visit began."""
    chain = visit.state.chain
    # A hop that was visited again has moved to the end, but has kept its referrer.
    urls = {hop.record["url"] for hop in chain}
    first = (hop.record["url"] for hop in chain if hop.record["referrer"] not in urls)
    return Origin.of(next(first, visit.entry.url))


def visit_behind(worker: Worker, request: Request) -> Visit | None:
    """Return a request's visit. One of the browser belongs to the same starts as its page, if it is to that host."""
    page: Visit | None = request.meta.get(PAGE_VISIT)
    return page if page and page.entry.host == host_of(request.url) else worker.downloading.get(request)


class CrawledSitesMiddleware(Component):
    """A downloader middleware. It comes before robots.txt's, since that file may need the secrets too."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        #: With `scope=domain`, the starts that each host has from the one that linked it; None while they are read.
        self._inherited: dict[str, set[Origin] | None] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        config = Worker.of(crawler).config
        has_login = config.HTTPAUTH_USER or config.HTTPAUTH_PASS
        if not (has_login or config.START_HEADERS or any(map(is_secret, config.DEFAULT_REQUEST_HEADERS))):
            raise NotConfigured
        return cls(crawler)

    @cached_property
    def spans_domains(self) -> bool:
        return self.worker.spec.scope == "domain"

    def starts_for(self, url: str, visit: Visit | None) -> set[Origin]:
        """Return the starts on a URL's host, those that redirected to it, and with `scope=domain` its domain's."""
        host = host_of(url)
        starts = self._planned.get(self._group_of(host), set()) | (self._inherited.get(host) or set())
        if visit:
            starts |= _origins_in(visit.notes.names(PREFIX))
            # With hops but no chain, it is a middleware that chose this URL, and not the user.
            if visit.entry.flags & START and (visit.state.chain or not visit.state.hops):
                starts.add(first_origin(visit))
        return starts

    def process_request(self, request: Request) -> None:
        if (visit := self.worker.downloading.get(request)) is None:
            return
        host, referrer = visit.entry.host, visit.entry.referrer
        starts = self.starts_for(request.url, visit)
        for name in (f"{PREFIX}{start}/" for start in starts):
            if visit.notes.seconds_left(name) < DAY / 2:
                self.worker.lease_loop.batch.notes.append(Note(host, name, "1", DAY))
        if not starts and referrer and self.spans_domains and domain_of(host_of(referrer)) == domain_of(host):
            if host not in self._inherited:
                self._inherited[host] = None
                self.worker.spawn(self._inherit(host, host_of(referrer)))
            if self._inherited[host] is None:
                visit.give_back(LOOKUP_PAUSE)
                raise VisitHandled

    async def _inherit(self, host: str, linking_host: str) -> None:
        _, notes = await self.worker.frontier.notes(linking_host, 0)
        self._inherited[host] = _origins_in([note.name for note in notes if note.name.startswith(PREFIX)])

    @cached_property
    def _planned(self) -> dict[str, set[Origin]]:
        groups = defaultdict(set)
        for url in self.worker.spec.start:
            groups[self._group_of(host_of(url))].add(Origin.of(url))
        return groups

    def _group_of(self, host: str) -> str:
        return domain_of(host) if self.spans_domains else host


def _origins_in(names: list[str]) -> set[Origin]:
    return {Origin.of(name.removeprefix(PREFIX)) for name in names}
