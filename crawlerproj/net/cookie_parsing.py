"""Cookies by RFC 6265bis, as values that can be stored anywhere. No I/O, and no jar."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from time import time
from typing import Self

from crawlerproj.net.hosts_file import is_localhost
from crawlerproj.urls import domain_of, host_of, is_address, public_suffixes

#: A crawl needs a cookie to get through a cookie gate, and not for longer.
MAX_TTL = 86400.0
MAX_COOKIES_PER_RESPONSE = 50
MAX_COOKIE_BYTES = 4096
MAX_ATTRIBUTE_BYTES = 1024
#: Common servers refuse a header line of more than 8 KiB.
MAX_HEADER_BYTES = 8000

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_MAX_AGE = re.compile(r"-?[0-9]+")
_DATE_DELIMITER = re.compile(r"[\t\x20-\x2f\x3b-\x40\x5b-\x60\x7b-\x7e]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_PARTS = {
    "time": re.compile(r"([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2})(?![0-9])"),
    "day": re.compile(r"[0-9]{1,2}(?![0-9])"),
    "month": re.compile("|".join(_MONTHS)),
    "year": re.compile(r"[0-9]{2,4}(?![0-9])"),
}


@dataclass(frozen=True, slots=True)
class Cookie:
    """Text is the header's bytes read as Latin-1, so that any value goes back as it came."""

    name: str
    value: str
    domain: str
    path: str
    host_only: bool
    secure: bool
    #: Seconds to keep it from when it was set; 0 or less deletes it. Whoever stores the cookie keeps this time.
    ttl: float = field(default=MAX_TTL, compare=False)
    #: Orders the cookies of one path. A cookie that replaces another keeps the other's.
    created: float = field(default=0.0, compare=False)

    @property
    def key(self) -> str:
        """What a later cookie must share to replace this one."""
        return f"{'' if self.host_only else '.'}{self.domain};{self.path};{self.name}"

    def encode(self) -> str:
        """Return one line of ASCII. It leaves `ttl` out, so a cookie that is merely renewed encodes the same."""
        parts = [self.name, self.value, self.domain, self.path, int(self.host_only), int(self.secure), self.created]
        return json.dumps(parts, separators=(",", ":"))

    @classmethod
    def decode(cls, text: str) -> Self:
        name, value, domain, path, host_only, secure, *created = json.loads(text)
        return cls(name, value, domain, path, bool(host_only), bool(secure), created=created[0] if created else 0.0)

    def matches_host(self, host: str) -> bool:
        return host == self.domain or (not self.host_only and _is_under(host, self.domain))


def parse_cookies(url: str, headers: list[bytes]) -> list[Cookie]:
    """Return the cookies that a browser takes from the Set-Cookie headers of a normalized URL, one for each key."""
    cookies: dict[str, Cookie] = {}
    for header in headers:
        cookie = _parse_cookie(url, header.decode("latin-1"))
        if cookie and (len(cookies) < MAX_COOKIES_PER_RESPONSE or cookie.key in cookies):
            cookies[cookie.key] = cookie
    return list(cookies.values())


def matching(cookies: Iterable[Cookie], url: str) -> list[Cookie]:
    """Return the cookies that are for a normalized URL."""
    host, path, secure = host_of(url), _path_of(url), _is_secure(url)
    return [
        cookie
        for cookie in cookies
        if cookie.ttl > 0 and cookie.matches_host(host) and (secure or not cookie.secure) and _covers(cookie.path, path)
    ]


def cookie_header(cookies: Iterable[Cookie], url: str, room: int = MAX_HEADER_BYTES) -> bytes | None:
    """Return the Cookie header for a normalized URL: longest paths first, then oldest first, as many as fit."""
    pairs = []
    for cookie in sorted(matching(cookies, url), key=lambda cookie: (-len(cookie.path), cookie.created)):
        pair = f"{cookie.name}={cookie.value}" if cookie.name else cookie.value
        if len(pair) <= room:
            pairs.append(pair)
            room -= len(pair) + 2
    return "; ".join(pairs).encode("latin-1") or None


def _parse_cookie(url: str, header: str) -> Cookie | None:
    pair, *rest = header.split(";")
    name, _, value = pair.partition("=") if "=" in pair else ("", "", pair)
    name, value = name.strip(" \t"), value.strip(" \t")
    if not 0 < len(name) + len(value) <= MAX_COOKIE_BYTES or _CONTROL.search(header):
        return None
    attributes, ttl = _parse_attributes(rest)
    host = host_of(url)
    domain = attributes.get("domain", "").removeprefix(".").lower()
    if domain and (is_address(host) or not domain.isascii() or public_suffixes().privatesuffix(domain) is None):
        if domain != host:
            return None
        domain = ""
    if domain and not (_is_under("." + host, domain) and domain_of(host) == domain_of(domain)):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = _path_of(url).rpartition("/")[0] or "/"
    cookie = Cookie(name, value, domain or host, path, not domain, "secure" in attributes, ttl)
    return cookie if _keeps_prefix_rules(cookie, attributes) and (_is_secure(url) or not cookie.secure) else None


def _parse_attributes(parts: list[str]) -> tuple[dict[str, str], float]:
    attributes: dict[str, str] = {}
    max_age = expires = None
    for part in parts:
        name, _, value = part.partition("=")
        name, value = name.strip(" \t").lower(), value.strip(" \t")
        if len(value) > MAX_ATTRIBUTE_BYTES:
            continue
        attributes[name] = value
        if name == "max-age" and _MAX_AGE.fullmatch(value):
            max_age = float(value)
        elif name == "expires" and (date := _parse_date(value)) is not None:
            expires = date - time()
    ttl = max_age if max_age is not None else expires if expires is not None else MAX_TTL
    return attributes, max(0.0, min(ttl, MAX_TTL))


def _parse_date(text: str) -> float | None:
    """Each word is the first part of a date that it fits and that is still missing (RFC 6265, 5.1.1)."""
    found: dict[str, re.Match[str]] = {}
    for word in _DATE_DELIMITER.split(text.lower()):
        for part, pattern in _DATE_PARTS.items():
            if part not in found and (match := pattern.match(word)):
                found[part] = match
                break
    if len(found) < len(_DATE_PARTS):
        return None
    year, month, day = int(found["year"][0]), _MONTHS.index(found["month"][0]) + 1, int(found["day"][0])
    year += 2000 if year < 70 else 1900 if year < 100 else 0
    hour, minute, second = map(int, found["time"].groups())
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp() if year > 1600 else None
    except ValueError:
        return None


def _keeps_prefix_rules(cookie: Cookie, attributes: dict[str, str]) -> bool:
    if not cookie.name:
        return not cookie.value.lower().startswith(("__secure-", "__host-"))
    if cookie.name.lower().startswith("__host-"):
        return cookie.secure and cookie.host_only and attributes.get("path") == "/"
    return cookie.secure or not cookie.name.lower().startswith("__secure-")


def _is_under(host: str, domain: str) -> bool:
    return host.endswith("." + domain) and not is_address(host)


def _is_secure(url: str) -> bool:
    """Browsers count loopback as secure."""
    host = host_of(url)
    is_local = is_localhost(host) or host == "[::1]" or (host.startswith("127.") and is_address(host))
    return is_local or url.startswith("https:")


def _path_of(url: str) -> str:
    return "/" + url.partition("?")[0].split("/", 3)[3]


def _covers(cookie_path: str, path: str) -> bool:
    return path == cookie_path or path.startswith(cookie_path.removesuffix("/") + "/")
