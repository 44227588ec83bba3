"""URLs in the WHATWG form: what a browser would request."""

import re
from functools import cache
from typing import TYPE_CHECKING

import ada_url

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

WEB_SCHEMES = ("http://", "https://")

# No name server knows a name so long, and turning one into punycode takes quadratic time.
_MAX_HOST_LENGTH = 300
_AUTHORITY = re.compile(r"[\x00- ]*+(?:(?i:https?|wss?|ftp|file):|[/\\]{2})[/\\]*+([^/\\?#]*+)")
# Only after a web scheme may the slashes be too few or too many.
_CREDENTIALS = re.compile(r"\A((?i:https?):[/\\\t\n\r]*+|[^/\\?#:]*+://|[/\\]{2,}+)[^/\\?#]*@")


def normalize(text: str, base: str | None = None) -> str | None:
    """Return the http(s) URL that `text` names, without fragment or credentials, or None if it names none."""
    url = parse(text, base)
    return url.partition("#")[0] if url and url.startswith(WEB_SCHEMES) else None


def parse(text: str, base: str | None = None) -> str | None:
    """Return the URL of any scheme that `text` names, without credentials, or None if it is invalid."""
    if len(text) > _MAX_HOST_LENGTH and _has_overlong_host(text):
        return None
    try:
        url = ada_url.URL(text).href if base is None else ada_url.join_url(base, text)
    except ValueError:
        return None
    return without_credentials(url) if "@" in url else url


def _has_overlong_host(text: str) -> bool:
    authority = _AUTHORITY.match(text.replace("\t", "").replace("\n", "").replace("\r", ""))
    return authority is not None and len(authority[1].rpartition("@")[2]) > _MAX_HOST_LENGTH


def without_credentials(url: str) -> str:
    """Remove `user:password@`, also from a URL that cannot be parsed."""
    return _CREDENTIALS.sub(r"\1", url, count=1)


def origin_of(url: str) -> str:
    """Return `scheme://host[:port]` of a normalized URL."""
    return url[: url.index("/", 8)]


def authority_of(url: str) -> str:
    """Return `host[:port]` of a normalized URL."""
    return url.split("/", 3)[2]


def host_of(url: str) -> str:
    """Return the host name of a normalized URL. An IPv6 address keeps its brackets."""
    authority = url.split("/", 3)[2]
    if authority[0] == "[":
        return authority[: authority.index("]") + 1]
    # With or without the root's dot it is one server, with one set of limits.
    return authority.partition(":")[0].removesuffix(".") or "."


def is_address(host: str) -> bool:
    """Tell whether a normalized host is an IP address: no name ends in a number."""
    return host[0] == "[" or host.rpartition(".")[2].isdigit()


def domain_of(host: str) -> str:
    """Return the registrable domain of a host, or the host itself where it has none."""
    return host if is_address(host) else public_suffixes().privatesuffix(host) or host


@cache
def public_suffixes() -> "PublicSuffixList":
    """Load the bundled list on first use, since most crawls never need it."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
