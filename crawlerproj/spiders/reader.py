"""From a final response to its record, taking up the URLs in it on the way."""

import re
from collections.abc import Callable
from functools import cached_property, partial

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.downloader.responses import response_record
from crawlerproj.downloadermiddlewares.redirect import REDIRECT_STATUSES, location_of
from crawlerproj.errors import UrlError
from crawlerproj.extensions.component import VISIT, header_text, robots_token, shared_setting, worker_of
from crawlerproj.extract.failures import as_url_error
from crawlerproj.extract.html.page import Page, read_html
from crawlerproj.extract.mime import HTML_TYPES, essence, sniff
from crawlerproj.job.entry_state import CHECK, IMAGE, OUTSIDE, SITEMAP, START, EntryState
from crawlerproj.options import is_set
from crawlerproj.records import Record
from crawlerproj.urls import WEB_SCHEMES, normalize, without_credentials
from crawlerproj.worker.visit import Visit

#: Of the body of an error or a redirect, which only a subclass may look at.
ERROR_BODY = 1024 * 1024
#: The sitemap protocol's own limit, unpacked.
MAX_SITEMAP_SIZE = 50 * 1024 * 1024
#: The protocol lets no index name another, though some sites do it.
MAX_SITEMAP_NESTING = 4
_UNTYPED = frozenset({"", "unknown/unknown", "application/unknown", "*/*"})
_ROBOTS_TAG = re.compile(r"\s*(?:(?!max-|unavailable_after)([\w-]+)\s*:)?(.*)", re.DOTALL)
_NOFOLLOW = re.compile(r"(?:^|[,\s])(?<!:)(?<!: )(?:nofollow|none)\b")


class Reader:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = worker_of(crawler)
        self._token = robots_token(crawler)
        self._max_size = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        self._is_size_chosen = is_set(crawler.settings, "DOWNLOAD_MAXSIZE")

    @cached_property
    def _obeys_robots(self) -> bool:
        return bool(shared_setting(self._crawler, "ROBOTSTXT_OBEY"))

    def body_limit(self, visit: Visit) -> Callable[[int, str | None], int | None]:
        """Return the rule for how much of a body is worth reading."""
        flags = visit.entry.flags
        if flags & SITEMAP or self._may_be_sitemap(visit):
            return _all_but_errors if self._is_size_chosen else _as_for_a_sitemap
        if visit.state.request or not (self._worker.spec.check or flags & CHECK):
            return _all_but_errors
        outside = flags & OUTSIDE and flags & CHECK
        return partial(_pages_only, self._crawler.settings.getint("CHECK_MAXSIZE") if outside else None)

    def record(self, response: Response) -> Record:
        request: Request = response.request  # type: ignore[assignment]
        visit: Visit = request.meta[VISIT]
        record = response_record(visit, request, response, check=self._worker.spec.check)
        if response.status < 300 and not record["error"]:
            try:
                self._read_body(visit, response, record)
            except BaseException as raised:
                error = as_url_error(raised, visit.entry.url)
                record["error"], record["error_detail"] = error.kind, error.detail
        elif response.status in REDIRECT_STATUSES and (location := location_of(response)):
            # It came here only because redirects are turned off.
            record["redirect_to"] = normalize(location, visit.entry.url) or without_credentials(location)
        visit.count(record)
        return record

    def _may_be_sitemap(self, visit: Visit) -> bool:
        return bool(visit.entry.flags & START) and self._worker.spec.sitemap

    def _read_body(self, visit: Visit, response: Response, record: Record) -> None:
        flags, content_type = visit.entry.flags, record["content_type"]
        kind = essence(content_type)
        if self._may_be_sitemap(visit):
            self._judge_start(visit, response, record)
        if record.get("role") == "sitemap":
            self._read_sitemap(visit, response, record)
            return
        if kind not in HTML_TYPES:
            nosniff = (response.headers.get(b"X-Content-Type-Options") or b"").lower().startswith(b"nosniff")
            kind = sniff(content_type, response.body, nosniff=nosniff)
        if kind in HTML_TYPES:
            if "partial" in response.flags:
                raise UrlError("too_large", "the page is there, but is too large to read for anchors (CHECK_MAXSIZE)")
            refresh = header_text(response.headers.get(b"Refresh"))
            page = read_html(
                response.body, visit.entry.url, content_type, check=self._worker.spec.check, refresh=refresh
            )
            self._take_page(visit, response, page, record)
        elif kind == "text/css" and self._worker.spec.check and not flags & OUTSIDE:
            from crawlerproj.extract.css import read_css

            sheet = read_css(response.body, visit.entry.url, content_type)
            record["embeds"] = sheet.embeds
            self._worker.discovery.check(visit, sheet.embed_targets)
            self._worker.discovery.invalid(visit, sheet.invalid)

    def _judge_start(self, visit: Visit, response: Response, record: Record) -> None:
        from crawlerproj.extract.sitemap import is_sitemap

        if is_sitemap(response.body):
            visit.state.start, record["role"] = visit.entry.url, "sitemap"
        elif 0 < self._max_size < len(response.body):
            raise UrlError("too_large", f"the body is larger than {self._max_size:,} bytes (DOWNLOAD_MAXSIZE)")

    def _take_page(self, visit: Visit, response: Response, page: Page, record: Record) -> None:
        spec, flags = self._worker.spec, visit.entry.flags
        record["title"], record["lang"], record["canonical"] = page.title, page.lang, page.canonical
        record["meta"] = page.meta
        if page.warning:
            record["warning"] = "; ".join(filter(None, (record.get("warning"), page.warning)))
        if spec.check:
            record["anchors"] = page.anchors
        if flags & CHECK:
            record.update({"links": [], "feeds": [], "scripts": [], "images": [], "assets": []})
            return
        record["links"], record["feeds"], record["scripts"] = page.links, page.feeds, page.scripts
        record["images"], record["assets"] = page.images, page.assets
        if flags & OUTSIDE:
            return
        discovery = self._worker.discovery
        if spec.exif:
            discovery.check(visit, (url.partition("#")[0] for url in page.images if url.startswith(WEB_SCHEMES)), IMAGE)
        discovery.follow(visit, page.targets, nofollow=self._obeys_robots and self._says_nofollow(page, response))
        if page.invalid:
            discovery.invalid(visit, page.invalid)
        if spec.check:
            record["embeds"] = page.embeds
            discovery.check(visit, page.embed_targets)
            if beyond := discovery.beyond_depth(visit, page.targets):
                record["beyond_depth"] = beyond

    def _says_nofollow(self, page: Page, response: Response) -> bool:
        if page.nofollow or _NOFOLLOW.search(page.meta.get(self._token, "").lower()):
            return True
        for value in response.headers.getlist(b"X-Robots-Tag"):
            tag = _ROBOTS_TAG.match(value.decode("latin-1").lower())
            if tag and tag[1] in (None, self._token) and _NOFOLLOW.search(tag[2]):
                return True
        return False

    def _read_sitemap(self, visit: Visit, response: Response, record: Record) -> None:
        from crawlerproj.extract.sitemap import read_sitemap

        if len(response.body) > MAX_SITEMAP_SIZE and not self._is_size_chosen:
            raise UrlError("too_large", f"the sitemap is larger than the protocol's {MAX_SITEMAP_SIZE:,} bytes")
        sitemap = read_sitemap(response.body, visit.entry.url, max(MAX_SITEMAP_SIZE, self._max_size))
        record["listed"] = sitemap.pages
        self._worker.discovery.listed(visit, sitemap.pages)
        self._worker.discovery.invalid(visit, sitemap.invalid)
        old = visit.state
        if sitemap.sitemaps and old.nesting >= MAX_SITEMAP_NESTING:
            raise UrlError("too_complex", f"sitemap indexes are nested more than {MAX_SITEMAP_NESTING} deep")
        state = EntryState(start=old.start, root=old.root, nesting=old.nesting + 1)
        self._worker.discovery.sitemaps(sitemap.sitemaps, visit.entry.url, state)


def _all_but_errors(status: int, content_type: str | None) -> int | None:
    return None if status < 300 else ERROR_BODY


def _as_for_a_sitemap(status: int, content_type: str | None) -> int:
    """A limit goes before DOWNLOAD_MAXSIZE. The byte beyond it shows that a sitemap is too large."""
    return MAX_SITEMAP_SIZE + 1 if status < 300 else ERROR_BODY


def _pages_only(limit: int | None, status: int, content_type: str | None) -> int | None:
    """Read HTML for its anchors, and our own style sheets for their URLs. For all else, the status is enough."""
    kind = essence(content_type)
    if status >= 300:
        return 0
    if kind in _UNTYPED:
        return limit or ERROR_BODY
    return limit if kind in HTML_TYPES or (kind == "text/css" and limit is None) else 0
