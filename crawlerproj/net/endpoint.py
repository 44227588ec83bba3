"""Where a URL leads, and what to ask for there."""

import re
from functools import lru_cache
from typing import NamedTuple

from crawlerproj.errors import UrlError
from crawlerproj.urls import authority_of, host_of, normalize

# The target is printable ASCII. Anything else could end the request line early.
_URL = re.compile(r"([A-Za-z]+://[^/?#\\]*)((?:[/?][!\"$-~]*)?)(?:#.*)?", re.DOTALL)


class Endpoint(NamedTuple):
    secure: bool
    #: As `urls.host_of` gives it.
    host: str
    port: int
    #: The value of the Host header.
    authority: str

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def split_url(url: str) -> tuple[Endpoint, str]:
    """Return a URL's endpoint, and its path and query exactly as written."""
    match = _URL.fullmatch(url)
    endpoint = match and endpoint_of(match[1])
    if not match or not endpoint:
        raise UrlError("invalid_url", "not an http or https URL that can be sent")
    target = match[2]
    return endpoint, target if target.startswith("/") else "/" + target


@lru_cache(maxsize=2048)
def endpoint_of(origin: str) -> Endpoint | None:
    url = normalize(origin)
    if url is None:
        return None
    secure, authority = url.startswith("https"), authority_of(url)
    port = authority.rpartition("]")[2].partition(":")[2]
    return Endpoint(secure, host_of(url), int(port) if port else 443 if secure else 80, authority)
