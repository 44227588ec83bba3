"""The records that a crawl writes, one for each URL. docs/records.md describes every field."""

import time
from functools import lru_cache
from typing import Literal, NotRequired, TypedDict

from crawlerproj.errors import ErrorKind


class Link(TypedDict):
    """Something that a page points at. `url` is absolute, or the text as written where that is no valid URL."""

    url: str
    text: str
    rel: NotRequired[str]
    line: NotRequired[int]


class Position(TypedDict):
    lat: float
    lon: float


class FailedRequest(TypedDict):
    """A request that a rendered page made."""

    url: str
    method: str
    status: int | None
    error: ErrorKind
    error_detail: str


class WarcPlace(TypedDict):
    file: str
    offset: int
    #: The payload's digest, and the date of the record that holds it. A later `revisit` record names both.
    digest: str
    date: str


class Facts(TypedDict, total=False):
    """What a check notes of a page. Each is left out where it does not apply."""

    h1: str
    text_hash: str
    wording_hash: str
    #: The canonical URL in the copy, with `site_url`.
    canonical: str
    hreflang: dict[str, str]
    noindex: bool
    images_without_alt: int
    insecure: list[str]
    refresh: str
    keeps_fragment: bool
    shell: bool
    login: Literal["page", "part"]


#: Why a crawl with `check` fetched a URL: to follow its links, only to check it, or to read it as a sitemap.
Role = Literal["page", "checked", "sitemap"]


class Record(TypedDict):
    url: str
    status: int | None
    error: ErrorKind | None
    error_detail: str | None
    depth: int
    referrer: str | None
    fetched_at: str

    # Responses
    content_type: NotRequired[str | None]
    size: NotRequired[int]
    elapsed_ms: NotRequired[int]
    redirect_to: NotRequired[str]
    redirect_fragment: NotRequired[str]
    warning: NotRequired[str]

    # HTML
    title: NotRequired[str | None]
    lang: NotRequired[str | None]
    canonical: NotRequired[str | None]
    meta: NotRequired[dict[str, str]]
    links: NotRequired[list[Link]]
    feeds: NotRequired[list[str]]
    scripts: NotRequired[list[str]]
    images: NotRequired[list[str]]
    assets: NotRequired[list[str]]
    invalid: NotRequired[list[str]]
    nofollow: NotRequired[bool]

    # With `check`; sitemaps have their role in any crawl
    role: NotRequired[Role]
    anchors: NotRequired[list[str]]
    embeds: NotRequired[list[Link]]
    beyond_depth: NotRequired[list[str]]
    facts: NotRequired[Facts]
    bot_wall: NotRequired[str]

    # Sitemaps
    listed: NotRequired[list[str]]

    # Images
    gps: NotRequired[Position]
    thumbnail: NotRequired[str]

    # Failures in transit
    truncated: NotRequired[bool]
    proxy: NotRequired[str]

    # With `render`
    rendered: NotRequired[bool]
    failed_requests: NotRequired[list[FailedRequest]]

    # With `text`
    text: NotRequired[str]
    author: NotRequired[str]
    published: NotRequired[str]

    # For a later crawl's `since`, and with it
    etag: NotRequired[str]
    last_modified: NotRequired[str]
    digest: NotRequired[str]
    read_with: NotRequired[str]
    change: NotRequired[Literal["new", "changed", "unchanged"]]

    # With WARC_STORE
    warc: NotRequired[WarcPlace]


def new_record(url: str, depth: int, referrer: str | None, status: int | None = None) -> Record:
    """Return a record with the fields that every record has."""
    seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return {
        "url": url,
        "status": status,
        "error": None,
        "error_detail": None,
        "depth": depth,
        "referrer": referrer,
        "fetched_at": f"{_date_and_time(seconds)}.{milliseconds:03}Z",
    }


def joined_warnings(*warnings: str | None) -> str:
    return "; ".join(filter(None, warnings))


@lru_cache(maxsize=1)
def _date_and_time(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
