"""The cookie middleware. Each host's jar is kept in its notes, so that all workers send the same cookies."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.utils.python import to_bytes

from crawlerproj.components.context import visit_of, worker_of
from crawlerproj.components.redirects import REDIRECT_STATUSES, location_of
from crawlerproj.frontier.model import Note
from crawlerproj.net.cookies import Cookie, cookie_header, parse_cookies
from crawlerproj.robots import DAY
from crawlerproj.urls import host_of, normalize
from crawlerproj.worker.notebook import HostNotes
from crawlerproj.worker.visit import Visit

PREFIX = "cookie "
#: As many as browsers keep for a site.
MAX_COOKIES = 180


class Cookies:
    def __init__(self, crawler: Crawler) -> None:
        self._worker = worker_of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        visit = visit_of(request)
        if visit is None or request.meta.get("dont_merge_cookies"):
            return
        jar = _jar(visit.notes)
        if jar or visit.baggage.request:
            parts = [*request.headers.getlist(b"Cookie"), *_own_cookies(request), cookie_header(jar, request.url)]
            if header := b"; ".join(filter(None, parts)):
                request.headers[b"Cookie"] = header

    def process_response(self, request: Request, response: Response) -> Response:
        headers = response.headers.getlist(b"Set-Cookie")
        is_redirect = response.status in REDIRECT_STATUSES
        if (headers or is_redirect) and (visit := visit_of(request)) and not request.meta.get("dont_merge_cookies"):
            cookies = parse_cookies(request.url, headers)
            self._keep(visit, cookies)
            if cookies:
                visit.baggage.cookie_hops = visit.baggage.hops + 1
            if is_redirect and (target := normalize(location_of(response) or "", request.url)):
                self._pass_on(visit, [*_jar(visit.notes), *cookies], host_of(target))
        return response

    def _keep(self, visit: Visit, cookies: list[Cookie]) -> None:
        notes = visit.notes
        room = MAX_COOKIES - len(notes.names(PREFIX))
        for cookie in cookies:
            note = _note(visit.entry.host, cookie)
            known = notes.text(note.name) or ""
            room -= bool(note.value and not known)
            # Many sites set the same cookie on every page, and each write makes every worker read again.
            is_news = note.value != known or (known and not note.ttl / 2 < notes.seconds_left(note.name) <= note.ttl)
            if is_news and (known or room >= 0):
                self._worker.pump.batch.notes.append(note)

    def _pass_on(self, visit: Visit, cookies: list[Cookie], host: str) -> None:
        """Copy to the next hop's jar the cookies that were set for a domain that covers it."""
        if host != visit.entry.host:
            covering = (cookie for cookie in cookies if not cookie.host_only and cookie.matches_host(host))
            self._worker.pump.batch.notes += (_note(host, cookie) for cookie in covering)


def _note(host: str, cookie: Cookie) -> Note:
    if cookie.ttl <= 0:
        # An empty note, unlike an expired one, reaches the workers that still hold the cookie.
        return Note(host, PREFIX + cookie.key, "", DAY)
    return Note(host, PREFIX + cookie.key, cookie.encode(), cookie.ttl)


def _jar(notes: HostNotes) -> list[Cookie]:
    return [cookie for name in notes.names(PREFIX) if (cookie := notes.parsed(name, Cookie.decode))]


def _own_cookies(request: Request) -> list[bytes]:
    given = request.cookies
    pairs = given.items() if isinstance(given, dict) else ((cookie["name"], cookie["value"]) for cookie in given)
    return [
        to_bytes(name) + b"=" + (value if isinstance(value, bytes) else str(value).encode()) for name, value in pairs
    ]
