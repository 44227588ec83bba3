"""The redirect middleware. Each hop is an entry of its own, with its own host's limits, robots.txt and record."""

from collections.abc import Awaitable
from typing import Any, Self
from urllib.parse import quote_from_bytes

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlerproj.components.context import Settled, visit_of, worker_of
from crawlerproj.components.own_requests import key_of
from crawlerproj.components.responses import response_record
from crawlerproj.frontier.model import Entry, Note
from crawlerproj.records import Record
from crawlerproj.tasks import BARE, Baggage, Hop
from crawlerproj.urls import host_of, normalize, origin_of, parse
from crawlerproj.worker.visit import Visit

REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
#: How often a chain may come to one URL, each time with cookies that were set since the last.
MAX_VISITS = 3
#: Begins the name of a note on a URL that sets a cookie and redirects.
GATE = "gate "
GATE_LIFETIME = 3600.0
_PERMANENT = (301, 308)
_UNESCAPED = b"\t" + bytes(range(0x20, 0x7F))
#: Browsers hand other schemes to an application, and refuse to be redirected to these.
_REFUSED_SCHEMES = ("about:", "blob:", "data:", "file:", "javascript:")


class Redirects:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = worker_of(crawler)
        self._max_hops = crawler.settings.getint("REDIRECT_MAX_TIMES")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("REDIRECT_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        """Decide on a redirect that was put off, now that its target has had its turn."""
        visit = visit_of(request)
        if visit is None or not (target := visit.baggage.gate):
            return
        if visit.notes.text(GATE + target):
            visit.baggage.gate = ""
            return
        if not self._is_in_hand(target, visit):
            visit.count(visit.baggage.chain[-1].record)
        else:
            visit.give_back(pause=0.02)
        raise Settled

    def _is_in_hand(self, url: str, asker: Visit) -> bool:
        """Tell whether a URL is being fetched here, or has an outcome that the asker's notes cannot show yet."""
        if any(note.name == GATE + url for note in self._worker.pump.batch.notes):
            return True
        fetching = (visit_of(request) for request in self._crawler.engine.downloader.active if request.url == url)
        return any(visit and visit is not asker and not visit.baggage.gate for visit in fetching)

    def process_response(self, request: Request, response: Response) -> Response | Awaitable[Response]:
        if response.status not in REDIRECT_STATUSES or request.meta.get("dont_redirect"):
            return response
        visit, location = visit_of(request), location_of(response)
        if visit is None or location is None or visit.baggage.origins:
            return response
        return self._redirect(visit, request, response, location)

    async def _redirect(self, visit: Visit, request: Request, response: Response, location: str) -> Response:
        entry, baggage = visit.entry, visit.baggage
        record = response_record(visit, request, response, check=self._worker.plan.check)
        visits = next((hop.visits for hop in baggage.chain if hop.record["url"] == entry.url), 0) + 1
        baggage.chain = [hop for hop in baggage.chain if hop.record["url"] != entry.url]
        baggage.chain.append(Hop(record, entry.flags & ~BARE, entry.level, baggage.hops, visits))
        if baggage.cookie_hops > baggage.hops and b"Cookie" not in request.headers:
            self._worker.pump.batch.notes.append(Note(entry.host, GATE + entry.url, "1", GATE_LIFETIME))
        following = self._next_hop(visit, record, location)
        # The URL that is visited again will be counted again.
        if following is None or not following.force:
            visit.count(record)
        if following is not None:
            onward = _baggage_for(following.url, visit, response.status)
            hop = following._replace(extra=onward.pack(), key=key_of(following.url, onward), pinned=True)
            if entry.force and baggage.request:
                # As in Scrapy, `dont_filter` holds for the whole chain.
                hop = hop._replace(force=True)
            if all(await self._worker.pump.admit([hop])):
                # The records travel on with the chain, and are written where it ends.
                baggage.chain = []
            elif visits == 1 and _may_lack_a_cookie(request, response, hop):
                baggage.gate = hop.url
                visit.again()
        raise Settled

    def _next_hop(self, visit: Visit, record: Record, location: str) -> Entry | None:
        baggage = visit.baggage
        url = normalize(location, visit.entry.url)
        if url is None:
            if (other := parse(location, visit.entry.url)) and not other.startswith(_REFUSED_SCHEMES):
                record["redirect_to"] = other
                return None
            shown = location.rpartition("@")[2][:200]
            record["error"], record["error_detail"] = "invalid_url", f"it redirects to {shown}, which is no web URL"
            return None
        record["redirect_to"] = url
        if fragment := location.partition("#")[2]:
            record["redirect_fragment"] = fragment
        if baggage.hops >= self._max_hops:
            record["error"] = "redirect_loop"
            record["error_detail"] = f"the chain is longer than {self._max_hops} redirects (REDIRECT_MAX_TIMES)"
            return None
        earlier = next((hop for hop in baggage.chain if hop.record["url"] == url), None)
        if earlier is None:
            following = self._worker.discovery.redirected(visit, url)
            if following and baggage.first_try and baggage.first_try["url"] == url:
                # A bare domain's https form is seen, yet has no record.
                visit.count(record)
                return following._replace(force=True)
            return following
        if baggage.cookie_hops > earlier.place and earlier.visits < MAX_VISITS:
            first = earlier.record
            return Entry(url, host_of(url), earlier.level, first["depth"], earlier.flags, first["referrer"], force=True)
        record["error"], record["error_detail"] = "redirect_loop", f"it redirects back to {url}"
        return None


def location_of(response: Response) -> str | None:
    """Return the first Location header, with its raw bytes escaped as browsers escape them."""
    values = response.headers.getlist(b"Location")
    return quote_from_bytes(values[0].strip(), safe=_UNESCAPED) or None if values else None


def _may_lack_a_cookie(request: Request, response: Response, hop: Entry) -> bool:
    """Tell whether a redirect to a URL that is already seen could be to a gate that other pages share."""
    return response.status not in _PERMANENT and b"Cookie" not in request.headers and hop.host == host_of(request.url)


def _baggage_for(url: str, visit: Visit, status: int) -> Baggage:
    old = visit.baggage
    request: dict[str, Any] | None = old.request
    if request:
        dropped = set() if status in (307, 308) or request.get("method") == "HEAD" else {"method", "body"}
        if origin_of(url) != origin_of(visit.entry.url):
            # They may hold credentials, which were meant for the first host.
            dropped |= {"headers", "cookies"}
        request = {name: value for name, value in request.items() if name not in dropped}
    return Baggage(
        root=old.root,
        hops=old.hops + 1,
        chain=old.chain,
        cookie_hops=old.cookie_hops,
        start=old.start,
        nesting=old.nesting,
        request=request,
    )
