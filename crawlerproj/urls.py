"""URLs in the WHATWG form: what a browser would request."""

from functools import cache
from typing import TYPE_CHECKING

import ada_url

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

WEB_SCHEMES = ("http://", "https://")


def normalize(text: str, base: str | None = None) -> str | None:
    """Return the http(s) URL that `text` names, without fragment or credentials, or None if it names none."""
    try:
        url = ada_url.URL(text, base)
    except ValueError:
        return None
    if url.protocol not in ("http:", "https:"):
        return None
    url.username = url.password = ""
    return url.href.partition("#")[0]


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
