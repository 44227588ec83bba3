"""The cookie middleware. Each host's jar is kept in its notes, so that all workers send the same cookies."""

from collections.abc import Awaitable
from dataclasses import replace
from time import time
from zlib import crc32

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.python import to_bytes

from crawlerproj.downloader.responses import header_values, location_of
from crawlerproj.downloader.stored_requests import GIVEN_COOKIES, Added
from crawlerproj.frontier.messages import Note
from crawlerproj.net.cookie_parsing import MAX_HEADER_BYTES, Cookie, cookie_header, matching, parse_cookies
from crawlerproj.policy.robots import DAY
from crawlerproj.urls import host_of, normalize
from crawlerproj.worker.component import Component
from crawlerproj.worker.host_cache import HostNotes

PREFIX = "cookie "
#: As many as browsers keep for a site.
MAX_COOKIES = 180
#: Seconds between the creation of one cookie of a response and the next.
TICK = 1e-6


class CookiesMiddleware(Component):
    enabled_by = "COOKIES_ENABLED"

    def process_request(self, request: Request) -> Awaitable[None] | None:
        if request.meta.get("dont_merge_cookies"):
            return None
        if (visit := self.worker.downloading.get(request)) is None:
            return self._send_unleased(request) if self.worker.has_begun and not self.worker.has_left else None
        if visit.state.request or b"Cookie" in request.headers or visit.notes.names(PREFIX):
            self._send(request, visit.notes)
        return None

    async def _send_unleased(self, request: Request) -> None:
        if url := normalize(request.url):
            self._send(request, await self.worker.lease_loop.notes_of(host_of(url)))

    def _send(self, request: Request, notes: HostNotes) -> None:
        jar, given = _jar(notes, _name_of_jar(request) + PREFIX), _given(request)
        jar = _with_given(jar, given, notes, request) if given else jar
        # The limit is on what servers set.
        room = MAX_HEADER_BYTES + sum(len(cookie.name) + len(cookie.value) + 3 for cookie in given)
        header = Added(cookie_header(jar, request.url, room) or b"")
        header.replaced = request.headers.pop(b"Cookie", ())
        if header:
            request.headers[b"Cookie"] = header
        request.meta[GIVEN_COOKIES] = given

    def process_response(self, request: Request, response: Response) -> Response | Awaitable[Response]:
        has_cookies = header_values(response, b"Set-Cookie")
        if not (has_cookies or location_of(response)) or request.meta.get("dont_merge_cookies"):
            return response
        if (visit := self.worker.downloading.get(request)) is None:
            return self._receive_unleased(request, response) if GIVEN_COOKIES in request.meta else response
        if self._receive(request, response, visit.entry.host, visit.notes):
            visit.state.cookie_hops = visit.state.hops + 1
        return response

    async def _receive_unleased(self, request: Request, response: Response) -> Response:
        lease_loop, host = self.worker.lease_loop, host_of(normalize(request.url) or request.url)
        if self._receive(request, response, host, await lease_loop.notes_of(host)) and lease_loop.turns.is_open:
            await lease_loop.admit([])  # The next request has no lease to wait for either.
        return response

    def _receive(self, request: Request, response: Response, host: str, notes: HostNotes) -> bool:
        """Tell whether the response set any cookie."""
        jar_name = _name_of_jar(request)
        jar = _jar(notes, prefix := jar_name + PREFIX)
        cookies = _dated(parse_cookies(request.url, response.headers.getlist(b"Set-Cookie")), jar)
        self._keep(host, notes, cookies, prefix)
        for given in request.meta.get(GIVEN_COOKIES, ()):
            newer = (cookie for cookie in cookies if cookie.name == given.name)
            marks = [replace(cookie, value="", ttl=DAY, created=0.0) for cookie in newer]
            self._keep(host, notes, marks, jar_name + _replaced_prefix(given))
        location = location_of(response)
        if location and (target := normalize(location, request.url)) and host_of(target) != host:
            older = [replace(cookie, ttl=notes.seconds_left(prefix + cookie.key)) for cookie in jar]
            self._pass_on([*older, *cookies], host_of(target), prefix)
        return bool(cookies)

    def _keep(self, host: str, notes: HostNotes, cookies: list[Cookie], prefix: str) -> None:
        room = MAX_COOKIES - len(notes.names(prefix))
        for cookie in cookies:
            note = _note(host, cookie, prefix)
            known = notes.text(note.name) or ""
            room -= bool(note.value and not known)
            # Many sites set the same cookie on every page, and each write makes every worker read again.
            is_news = note.value != known or (known and not note.ttl / 2 < notes.seconds_left(note.name) <= note.ttl)
            if is_news and (known or room >= 0):
                self.worker.lease_loop.batch.notes.append(note)

    def _pass_on(self, cookies: list[Cookie], host: str, prefix: str) -> None:
        """Copy to the next hop's jar the cookies that were set for a domain that covers it."""
        covering = (cookie for cookie in cookies if not cookie.host_only and cookie.matches_host(host))
        self.worker.lease_loop.batch.notes += (_note(host, cookie, prefix) for cookie in covering)


def _name_of_jar(request: Request) -> str:
    """Begin the names of the notes of a `cookiejar`. The usual jar has none."""
    return "" if (key := request.meta.get("cookiejar")) is None else f"jar {key!a} "


def _note(host: str, cookie: Cookie, prefix: str) -> Note:
    if cookie.ttl <= 0:
        # An empty note, unlike an expired one, reaches the workers that still hold the cookie.
        return Note(host, prefix + cookie.key, "", DAY)
    return Note(host, prefix + cookie.key, cookie.encode(), cookie.ttl)


def _jar(notes: HostNotes, prefix: str) -> list[Cookie]:
    return [cookie for name in notes.names(prefix) if (cookie := notes.parsed(name, Cookie.decode))]


def _dated(cookies: list[Cookie], jar: list[Cookie]) -> list[Cookie]:
    """Give each cookie the age of the one that it replaces, or else a place after all that the jar holds."""
    created = {cookie.key: cookie.created for cookie in jar}
    # Another worker's clock may be ahead of this one's.
    now = max([time(), *created.values()])
    return [replace(cookie, created=created.get(cookie.key, now + n * TICK)) for n, cookie in enumerate(cookies, 1)]


def _given(request: Request) -> list[Cookie]:
    """Return the user's cookies, from the Cookie header and from `Request.cookies`. They count as the oldest."""
    pairs = [pair.strip() for header in request.headers.getlist(b"Cookie") for pair in header.split(b";")]
    own = request.cookies
    for name, value in own.items() if isinstance(own, dict) else ((cookie["name"], cookie["value"]) for cookie in own):
        pairs.append(to_bytes(name) + b"=" + (value if isinstance(value, bytes) else str(value).encode()))
    texts = (pair.decode("latin-1") for pair in pairs if pair)
    values = dict((text if "=" in text else f"={text}").split("=", 1) for text in texts)
    return [
        Cookie(name, value, host_of(request.url), "/", host_only=True, secure=False, created=place)
        for place, (name, value) in enumerate(values.items(), -len(values))
    ]


def _with_given(jar: list[Cookie], given: list[Cookie], notes: HostNotes, request: Request) -> list[Cookie]:
    """Send each of the user's cookies until the server has answered it with one of that name, and then the server's."""
    for own in given:
        if matching(_jar(notes, _name_of_jar(request) + _replaced_prefix(own)), request.url):
            jar = [replace(cookie, created=own.created) if cookie.name == own.name else cookie for cookie in jar]
        else:
            jar = [*(cookie for cookie in jar if cookie.name != own.name), own]
    return jar


def _replaced_prefix(given: Cookie) -> str:
    """Begin the names of the notes that say where the server has replaced a cookie of the user's."""
    # Enough of a checksum to tell the user's next value from this one, and too little to give it away.
    return f"replaced {crc32(given.value.encode('latin-1')) & 0xFFFF:x} {given.name} "
