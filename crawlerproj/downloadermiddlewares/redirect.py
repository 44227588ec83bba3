"""The redirect middleware. Each hop is an entry of its own, with its own host's limits, robots.txt and record."""

from collections.abc import Awaitable
from typing import Any
from urllib.parse import quote_from_bytes

from scrapy import Request
from scrapy.http import Response

from crawlerproj.downloader.responses import REDIRECT_STATUSES, location_of, response_record
from crawlerproj.downloader.site_copies import copy_at
from crawlerproj.downloader.stored_requests import key_of
from crawlerproj.frontier.messages import Entry, Note
from crawlerproj.job.entry_state import BARE, OUTSIDE, ROBOTS, EntryState, Hop
from crawlerproj.policy.routes import split_route
from crawlerproj.records import Record
from crawlerproj.urls import host_of, normalize, origin_of, parse
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import Visit, VisitHandled

#: How often a chain may come to one URL, each time with cookies that were set since the last.
MAX_VISITS = 3
#: Begins the name of a note on a URL that redirects and sets new cookies. The note holds their names.
GATE = "gate "
GATE_LIFETIME = 3600.0
MAX_GATE_COOKIES = 20
_PERMANENT = (301, 308)
#: Browsers hand other schemes to an application, and refuse to be redirected to these.
_REFUSED_SCHEMES = ("about:", "blob:", "data:", "file:", "javascript:")


class RedirectMiddleware(Component):
    enabled_by = "REDIRECT_ENABLED"

    def process_request(self, request: Request) -> None:
        """Decide on a redirect that was put off, now that its target has had its turn."""
        visit = self.worker.downloading.get(request)
        if visit is None or not (target := visit.state.gate):
            return
        if set((visit.notes.text(GATE + target) or "").split()) - set(visit.state.cookies_sent):
            visit.state.gate = ""
            return
        if not self._is_in_hand(target, visit):
            visit.count(visit.state.chain[-1].record)
        else:
            visit.give_back(pause=0.02)
        raise VisitHandled

    def _is_in_hand(self, url: str, asker: Visit) -> bool:
        """Tell whether a URL is being fetched here, or has an outcome that the asker's notes cannot show yet."""
        if any(note.name == GATE + url for note in self.worker.lease_loop.batch.notes):
            return True
        fetching = (visit for request, visit in self.worker.downloading.items() if request.url == url)
        return any(visit is not asker and not visit.state.gate for visit in fetching)

    def process_response(self, request: Request, response: Response) -> Response | Awaitable[Response]:
        if response.status not in REDIRECT_STATUSES or request.meta.get("dont_redirect"):
            return response
        visit, location = self.worker.downloading.get(request), location_of(response)
        if visit is None or location is None or visit.entry.flags & ROBOTS:
            return response
        return self.follow(visit, request, response, location)

    async def follow(self, visit: Visit, request: Request, response: Response, location: str) -> Response:
        """End a visit as a redirect, by raising VisitHandled."""
        entry, state = visit.entry, visit.state
        record = response_record(visit, request, response, check=self.worker.spec.check)
        visits = next((hop.visits for hop in state.chain if hop.record["url"] == entry.url), 0) + 1
        state.chain = [hop for hop in state.chain if hop.record["url"] != entry.url]
        state.chain.append(Hop(record, entry.flags & ~BARE, entry.level, state.hops, visits))
        sent = _cookie_names((request.headers.get(b"Cookie") or b"").split(b";"))
        if new := _cookie_names(response.headers.getlist(b"Set-Cookie")[:MAX_GATE_COOKIES]) - sent:
            self.worker.lease_loop.batch.notes.append(Note(entry.host, GATE + entry.url, " ".join(new), GATE_LIFETIME))
        following = self._next_hop(visit, record, location)
        visit.compare(record)
        # The URL that is visited again will be counted again.
        if following is None or not following.force:
            visit.count(record)
        if following is None or await self._go_on(visit, following, response.status):
            raise VisitHandled
        # The target is seen. With a cookie gate that several pages share, that does not end the matter.
        source = state.chain[-2] if len(state.chain) > 1 else None
        if new and source and source.visits == 1 and _may_be_gated(source.record, entry.host):
            visit.tally = ""
            await self._go_on(visit, _revisit(source), response.status)
        elif visits == 1 and _may_be_gated(record, following.host):
            state.gate, state.cookies_sent = following.url, sorted(sent)
            visit.again()
        raise VisitHandled

    async def _go_on(self, visit: Visit, following: Entry, status: int) -> bool:
        """Queue the next hop, and tell whether it was new."""
        state = _state_for(following.url, visit, status)
        # As in Scrapy, `dont_filter` holds for the whole chain.
        force = following.force or bool(state.request and (visit.entry.force or "dont_filter" in state.request))
        hop = following._replace(extra=state.pack(), key=key_of(following.url, state), force=force, pinned=True)
        (is_new,) = await self.worker.lease_loop.admit([hop])
        if is_new:
            # The records travel on with the chain, and are written where it ends.
            visit.state.chain = []
        return is_new

    def _next_hop(self, visit: Visit, record: Record, location: str) -> Entry | None:
        state = visit.state
        url = normalize(location, visit.entry.url)
        if url is None:
            if (other := parse(location, visit.entry.url)) and not other.startswith(_REFUSED_SCHEMES):
                record["redirect_to"] = other
                return None
            shown = location.rpartition("@")[2][:200]
            record["error"], record["error_detail"] = "invalid_url", f"it redirects to {shown}, which is no web URL"
            return None
        if copy := copy_at(self.worker, visit):
            url = copy.locate(url, is_link=False)
        fragment = location.partition("#")[2]
        if self.worker.spec.render != "never" and not visit.entry.flags & OUTSIDE:
            # As in a browser, a server's redirect keeps the route unless it names its own.
            inherited = "" if "rendered" in record else visit.entry.url.partition("#")[2]
            url, fragment = split_route(f"{url}#{fragment or inherited}")
        record["redirect_to"] = url
        if fragment:
            record["redirect_fragment"] = fragment
        if state.hops >= self.worker.config.REDIRECT_MAX_TIMES:
            record["error"] = "redirect_loop"
            record["error_detail"] = (
                f"the chain is longer than {self.worker.config.REDIRECT_MAX_TIMES} redirects (REDIRECT_MAX_TIMES)"
            )
            return None
        earlier = next((hop for hop in state.chain if hop.record["url"] == url), None)
        if earlier is None:
            following = self.worker.discovery.redirected(visit, url)
            if following and state.first_try and state.first_try["url"] == url:
                # A bare domain's https form is seen, yet has no record.
                visit.count(record)
                return following._replace(force=True)
            return following
        if state.cookie_hops > earlier.place and earlier.visits < MAX_VISITS:
            return _revisit(earlier)
        record["error"], record["error_detail"] = "redirect_loop", f"it redirects back to {url}"
        return None


def _revisit(hop: Hop) -> Entry:
    url = hop.record["url"]
    return Entry(url, host_of(url), hop.level, hop.record["depth"], hop.flags, hop.record["referrer"], force=True)


def _may_be_gated(redirect: Record, target_host: str) -> bool:
    return redirect["status"] not in _PERMANENT and host_of(redirect["url"]) == target_host


def _cookie_names(pairs: list[bytes]) -> set[str]:
    return {quote_from_bytes(name[:100]) for pair in pairs if (name := pair.partition(b"=")[0].strip())}


def _state_for(url: str, visit: Visit, status: int) -> EntryState:
    old = visit.state
    request: dict[str, Any] | None = old.request
    if request:
        dropped = set() if status in (307, 308) or request.get("method") == "HEAD" else {"method", "body"}
        if origin_of(url) != origin_of(visit.entry.url):
            # They may hold credentials, which were meant for the first host.
            dropped |= {"headers", "cookies"}
        request = {name: value for name, value in request.items() if name not in dropped}
    return EntryState(
        root=old.root,
        hops=old.hops + 1,
        chain=old.chain,
        cookie_hops=old.cookie_hops,
        start=old.start,
        nesting=old.nesting,
        request=request,
    )
