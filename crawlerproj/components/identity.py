"""What a request says about who sends it, and which hosts may hear the secret parts."""

from base64 import b64encode
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawlerproj.errors import InputError
from crawlerproj.urls import authority_of, host_of, normalize, origin_of

_SECRET_HEADERS = (b"Authorization", b"Cookie")


class Identity:
    """Stands in for Scrapy's default-headers, user-agent and HTTP-auth middlewares. A request's own headers win.

    It reads two attributes of the spider: `credentials`, a user and password for each origin, and `start_hosts`.
    """

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._crawler = crawler
        defaults = _default_headers(settings)
        self._open = [(name, values) for name, values in defaults.items() if name not in _SECRET_HEADERS]
        self._secret = [(name, values) for name, values in defaults.items() if name in _SECRET_HEADERS]

        user, password = settings.get("HTTPAUTH_USER") or "", settings.get("HTTPAUTH_PASS") or ""
        self._authorization = _basic(user, password) if user or password else None
        self._domain: str | None = settings.get("HTTPAUTH_DOMAIN")
        # As in Scrapy, only a domain that is set to None on purpose means every host.
        is_set = (settings.getpriority("HTTPAUTH_DOMAIN") or 0) > SETTINGS_PRIORITIES["default"]
        if self._authorization and not (is_set and self._domain != ""):
            raise InputError("HTTPAUTH_USER needs HTTPAUTH_DOMAIN, the domain that may be sent the password")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        headers = request.headers
        for name, values in self._open:
            dict.setdefault(headers, name, values.copy())  # Headers.setdefault() would normalize both again
        credentials = getattr(self._crawler.spider, "credentials", None)
        if credentials or self._secret or self._authorization or "http_user" in request.meta:
            self._add_secrets(request, credentials or {})

    def _add_secrets(self, request: Request, credentials: dict[str, tuple[str, str]]) -> None:
        url = normalize(request.url)
        if url is None:
            return
        if authorization := self._authorization_for(request, url, credentials):
            request.headers.setdefault(b"Authorization", authorization)
        if self._secret and host_of(url) in getattr(self._crawler.spider, "start_hosts", ()):
            for name, values in self._secret:
                request.headers.setdefault(name, values)

    def _authorization_for(self, request: Request, url: str, credentials: dict[str, tuple[str, str]]) -> bytes | None:
        meta = request.meta
        if meta.get("http_user") and _is_within(url, meta.get("http_auth_domain")):
            return _basic(meta["http_user"], meta.get("http_pass", ""))
        given = credentials.get(origin_of(url))
        if given is None and origin_of(url).removesuffix(".") == f"https://{host_of(url)}":
            given = credentials.get(f"http://{authority_of(url)}")
        if given is not None:
            return _basic(*given)
        return self._authorization if _is_within(url, self._domain) else None


def _default_headers(settings: BaseSettings) -> Headers:
    try:
        given = settings.getdict("DEFAULT_REQUEST_HEADERS")
        headers = Headers({name: value for name, value in given.items() if value is not None})
    except (ValueError, TypeError):
        raise InputError("DEFAULT_REQUEST_HEADERS is not a JSON object of names and values") from None
    if agent := settings.get("USER_AGENT"):
        headers.setdefault(b"User-Agent", agent)
    for name, values in headers.items():
        if any(byte in b"\r\n\0" for byte in name + b"".join(values)):
            raise InputError(f"the {name.decode()!r} header (USER_AGENT, DEFAULT_REQUEST_HEADERS) has a line break")
    return headers


def _is_within(url: str, domain: str | None) -> bool:
    """Tell whether a URL is on a domain or under it. A domain with a port means that port only."""
    if not domain:
        return True
    suffix = "." + domain.lower().removeprefix(".")
    return f".{host_of(url)}".endswith(suffix) or f".{authority_of(url)}".endswith(suffix)


def _basic(user: str, password: str) -> bytes:
    # UTF-8, as browsers send it (RFC 7617).
    return b"Basic " + b64encode(f"{user}:{password}".encode(errors="surrogateescape"))
