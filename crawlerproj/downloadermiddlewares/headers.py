"""What a request says about who sends it, and which origins may hear the secret parts."""

from base64 import b64encode
from functools import cached_property

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers
from scrapy.settings import SETTINGS_PRIORITIES, default_settings

from crawlerproj.config import Config
from crawlerproj.downloader.stored_requests import Added, own_headers
from crawlerproj.downloadermiddlewares.crawled_sites import CrawledSitesMiddleware, Origin, first_origin, visit_behind
from crawlerproj.downloadermiddlewares.named_headers import NamedHeaders
from crawlerproj.errors import InputError
from crawlerproj.job.entry_state import START
from crawlerproj.policy.secret_headers import is_secret
from crawlerproj.urls import normalize, origin_of
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import PAGE_VISIT, Visit

#: These stay with a start's origin. Other secret headers go to its whole site.
_CREDENTIALS = (b"Authorization", b"Cookie")


class HeadersMiddleware(Component):
    """Stands in for Scrapy's default-headers, user-agent and HTTP-auth middlewares. A request's own headers win.

    docs/settings.md says who gets what.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings, config = crawler.settings, self.worker.config
        defaults = _default_headers(config)
        self._ordinary = [(name, values) for name, values in defaults.items() if not is_secret(name)]
        self._secret = [(name, values) for name, values in defaults.items() if is_secret(name)]
        self._named = NamedHeaders(crawler) if config.START_HEADERS or config.HOST_HEADERS else None

        user, password = config.HTTPAUTH_USER or "", config.HTTPAUTH_PASS or ""
        self._authorization = _basic(user, password) if user or password else None
        self._domain = config.HTTPAUTH_DOMAIN
        # As in Scrapy, only a domain that is set to None on purpose means every host.
        is_set = (settings.getpriority("HTTPAUTH_DOMAIN") or 0) > SETTINGS_PRIORITIES["default"]
        if self._authorization and not (is_set and settings["HTTPAUTH_DOMAIN"] != ""):
            raise InputError("HTTPAUTH_USER needs HTTPAUTH_DOMAIN, the domain that may be sent the password")

    @cached_property
    def _sites(self) -> CrawledSitesMiddleware:
        return self.crawler.get_downloader_middleware(CrawledSitesMiddleware) or CrawledSitesMiddleware(self.crawler)

    def process_request(self, request: Request) -> None:
        if (visit := self.worker.downloading.get(request)) is None:
            # It may be a copy of a request to another origin.
            request.headers = Headers(own_headers(request, None))
        if self._named:
            self._named.add_to(request)
        headers = request.headers
        for name, values in self._ordinary:
            dict.setdefault(headers, name, values.copy())  # Headers.setdefault() would normalize both again
        credentials = self.worker.credentials
        has_secrets = credentials or self._secret or self._authorization or "http_user" in request.meta
        if has_secrets and (url := normalize(request.url)):
            starts = (
                self._sites.starts_for(url, visit_behind(self.worker, request))
                if self._secret or self._authorization
                else set()
            )
            if authorization := self._authorization_for(request, url, starts, credentials):
                headers.setdefault(b"Authorization", authorization)
            if self._secret:
                self._add_secret_headers(headers, Origin.of(url), starts, visit)

    def _add_secret_headers(self, headers: Headers, origin: Origin, starts: set[Origin], visit: Visit | None) -> None:
        is_start = any(start.covers(origin) for start in starts)
        is_site = any(start.shares_site(origin, any_port=self._sites.spans_domains) for start in starts)
        for name, values in self._secret:
            if is_start and name == b"Cookie" and (own := headers.getlist(name)):
                headers[name] = both = Added(b"; ".join([*values, *own]))
                both.replaced = own
            elif is_start or (is_site and name not in _CREDENTIALS):
                headers.setdefault(name, values)
            elif visit and visit.entry.flags & START:
                self.worker.warn_once(
                    "secret header",
                    f"A start leads to {origin}, which does not get the {name.decode('latin-1')} header; "
                    "to send it, start there",
                )

    def _authorization_for(
        self, request: Request, url: str, starts: set[Origin], credentials: dict[str, tuple[str, str]]
    ) -> bytes | None:
        meta, visit, origin = request.meta, self.worker.downloading.get(request), Origin.of(url)
        asked = first_origin(visit) if visit else origin
        if meta.get("http_user") and _may_log_in(origin, meta.get("http_auth_domain") or asked.host, {asked}):
            return _basic(meta["http_user"], meta.get("http_pass", ""))
        plain = origin._replace(scheme="http")
        if login := credentials.get(origin_of(url)) or (plain.covers(origin) and credentials.get(str(plain))):
            return _basic(*login)
        # A link names no origin on the user's behalf, but a spider's own request does.
        is_own = visit.state.request if visit else PAGE_VISIT not in meta
        named = starts | {asked} if is_own or not any(start.host == asked.host for start in starts) else starts
        return self._authorization if _may_log_in(origin, self._domain, named) else None


def _default_headers(config: Config) -> dict[bytes, list[bytes]]:
    headers = Headers(default_settings.DEFAULT_REQUEST_HEADERS)
    headers[b"User-Agent"] = config.USER_AGENT
    if not config.COMPRESSION_ENABLED:
        headers[b"Accept-Encoding"] = b"identity"
    headers.update(config.DEFAULT_REQUEST_HEADERS)
    for name, values in headers.items():
        if any(byte in b"\r\n\0" for byte in name + b"".join(values)):
            raise InputError(f"the {name.decode()!r} header (USER_AGENT, DEFAULT_REQUEST_HEADERS) has a line break")
    return {name: list(map(Added, values)) for name, values in headers.items() if values}


def _may_log_in(origin: Origin, domain: str | None, named: set[Origin]) -> bool:
    """Tell whether a password for a domain goes to an origin. A domain with a port means that port only.

    On a host whose origins the user has named, it goes to no other port, and not from https to http.
    """
    suffix = "." + (domain or origin.host).lower().removeprefix(".")
    if origin.port and f".{origin.host}{origin.port}".endswith(suffix):
        return True
    on_host = [known for known in named if known.host == origin.host]
    return f".{origin.host}".endswith(suffix) and (not on_host or any(known.covers(origin) for known in on_host))


def _basic(user: str, password: str) -> bytes:
    # UTF-8, as browsers send it (RFC 7617).
    return Added(b"Basic " + b64encode(f"{user}:{password}".encode(errors="surrogateescape")))
