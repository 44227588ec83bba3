"""Keeping the jars of Scrapy's own cookie middleware in the frontier, for other workers and for a resumed crawl.

Each cookie is a note, on a holder that is named for the run, its jar and its registrable domain.
"""

import json
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from http import cookiejar
from time import time
from typing import Any

from scrapy import Request
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http.cookies import CookieJar
from scrapy.utils.httpobj import urlparse_cached

from crawlerproj.errors import reading_state
from crawlerproj.frontier.messages import Note
from crawlerproj.policy.robots import DAY
from crawlerproj.urls import domain_of
from crawlerproj.worker.worker import Worker

#: Called with a cookie's domain, path and name, and the cookie, or None if it is deleted.
OnChange = Callable[[list[str], cookiejar.Cookie | None], None]


def with_shared_cookies(worker: Worker, middlewares: Iterable[object]) -> list[object]:
    """Return the middlewares with ours just before Scrapy's, wherever a project has put that or its subclass."""
    chain: list[object] = []
    for middleware in middlewares:
        chain += [SharedCookies(worker, middleware)] if isinstance(middleware, CookiesMiddleware) else []
        chain.append(middleware)
    return chain


class _WatchedJar(cookiejar.CookieJar):
    on_change: OnChange | None = None

    def set_cookie(self, cookie: cookiejar.Cookie) -> None:
        if self.on_change:
            self.on_change([cookie.domain, cookie.path, cookie.name], cookie)
        super().set_cookie(cookie)

    def clear(self, domain: str | None = None, path: str | None = None, name: str | None = None) -> None:
        for cookie in list(self) if name is None else ():
            if domain in (None, cookie.domain) and path in (None, cookie.path):
                self.clear(cookie.domain, cookie.path, cookie.name)
        if name is not None:
            if self.on_change:
                self.on_change([domain or "", path or "", name], None)
            super().clear(domain, path, name)

    def clear_expired_cookies(self) -> None:
        """Another worker may have renewed one meanwhile, so this is nothing to tell."""
        on_change, self.on_change = self.on_change, None
        super().clear_expired_cookies()
        self.on_change = on_change


class _Jars(dict[Hashable, CookieJar]):
    def __init__(self, on_change: Callable[[Hashable, list[str], cookiejar.Cookie | None], None]) -> None:
        self._on_change = on_change

    def __missing__(self, key: Hashable) -> CookieJar:
        self[key] = jar = CookieJar()
        jar.jar = watched = _WatchedJar(jar.policy)
        watched.on_change = partial(self._on_change, key)
        return jar


class SharedCookies:
    def __init__(self, worker: Worker, middleware: CookiesMiddleware) -> None:
        self._worker = worker
        self._middleware = middleware
        self._is_shared = worker.is_shared
        earlier, middleware.jars = middleware.jars, _Jars(self._publish)  # type: ignore[assignment]
        for key, jar in earlier.items():
            for cookie in jar:
                middleware.jars[key].set_cookie(cookie)
        self._versions: dict[str, int] = {}
        #: By holder and name: when each cookie last changed, and to what.
        self._known: dict[tuple[str, str], tuple[float, object]] = {}

    async def process_request(self, request: Request) -> None:
        key, host = request.meta.get("cookiejar"), urlparse_cached(request).hostname
        if not host or request.meta.get("dont_merge_cookies"):
            return
        holder = self._holder(key, host)
        if self._is_shared or holder not in self._versions:
            self._versions[holder], notes = await self._worker.frontier.notes(holder, self._versions.get(holder, 0))
            with reading_state("a cookie"):
                for changed_at, name, fields in sorted((*json.loads(note.value),) for note in notes):
                    self._take(self._middleware.jars[key].jar, holder, name, changed_at, fields)

    def _take(self, jar: cookiejar.CookieJar, holder: str, name: str, changed_at: float, fields: Any) -> None:
        # This worker's own later change may still be on its way.
        if changed_at <= self._known.get((holder, name), (0.0,))[0]:
            return
        self._known[holder, name] = (changed_at, _essence(fields))
        if fields:
            cookiejar.CookieJar.set_cookie(jar, cookiejar.Cookie(**fields))
        elif json.loads(name) in ([cookie.domain, cookie.path, cookie.name] for cookie in jar):
            cookiejar.CookieJar.clear(jar, *json.loads(name))

    def _publish(self, key: Hashable, place: list[str], cookie: cookiejar.Cookie | None) -> None:
        if not self._worker.has_begun:
            return
        holder, name, now = self._holder(key, place[0]), json.dumps(place), time()
        fields = {field.lstrip("_"): value for field, value in vars(cookie).items()} if cookie else None
        changed_at, known = self._known.get((holder, name), (0.0, ()))
        # Many sites set the same cookie on every page.
        if known != _essence(fields) or now > changed_at + DAY / 2:
            # Another worker's clock may be ahead of this one's.
            changed_at = max(now, changed_at + 1e-6)
            self._known[holder, name] = (changed_at, _essence(fields))
            self._worker.lease_loop.batch.notes.append(Note(holder, name, json.dumps([changed_at, name, fields]), DAY))

    def _holder(self, key: Hashable, host: str) -> str:
        # Python's jar adds .local to a name that has no dot.
        domain = domain_of(host.strip(".").removesuffix(".local") or host)
        return f"* cookies {self._worker.cookies_run} {domain} {key!a}"


def _essence(fields: dict[str, Any] | None) -> object:
    """Return a cookie's fields, less an end that lies beyond the life of its note."""
    return fields | {"expires": None} if fields and (fields["expires"] or 0) > time() + DAY else fields
