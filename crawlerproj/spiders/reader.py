"""From a final response to its record, taking up the URLs in it on the way."""

from collections.abc import Iterable
from itertools import chain

from scrapy import Request
from scrapy.http import Response

from crawlerproj.downloader.responses import header_text, header_values, location_of, response_record
from crawlerproj.downloader.site_copies import copy_at, note_declared_site
from crawlerproj.errors import UrlError
from crawlerproj.extract.failures import as_url_error
from crawlerproj.extract.html.page import Page, read_html
from crawlerproj.extract.mime import HTML_TYPES, essence, sniff
from crawlerproj.job.entry_state import CHECK, OUTSIDE, START, EntryState
from crawlerproj.policy.false_alarms import is_added_by_cdn
from crawlerproj.policy.robots_meta import says_nofollow, says_noindex
from crawlerproj.policy.site_copies import SiteCopy
from crawlerproj.records import Link, Record, joined_warnings
from crawlerproj.recrawl.reuse import read_with, reused_record
from crawlerproj.spiders.outlinks import is_loaded, take_up_earlier, take_up_embeds, take_up_page
from crawlerproj.urls import normalize, origin_of, without_credentials
from crawlerproj.worker.body_limits import MAX_SITEMAP_SIZE
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import VISIT, Visit

#: The protocol lets no index name another, though some sites do it.
MAX_SITEMAP_NESTING = 4


class Reader(Component):
    def record(self, response: Response) -> Record:
        request: Request = response.request  # type: ignore[assignment]
        visit: Visit = request.meta[VISIT]
        record = response_record(visit, request, response, check=self.worker.spec.check)
        if response.status == 304 and visit.is_conditional:
            record = reused_record(self.worker, visit, record)
            take_up_earlier(self.worker, visit, record)
        elif response.status < 300 and (not record["error"] or record.get("rendered") is False):
            try:
                self._read_body(visit, response, record)
            except BaseException as raised:
                error = as_url_error(raised, visit.entry.url)
                record["error"], record["error_detail"] = error.kind, error.detail
        elif location := location_of(response):
            # It came here only because redirects are turned off.
            record["redirect_to"] = normalize(location, visit.entry.url) or without_credentials(location)
        if record["status"] == 200 and (words := read_with(self.worker, visit)):
            record["read_with"] = words
        visit.compare(record)
        visit.count(record)
        return record

    def _read_body(self, visit: Visit, response: Response, record: Record) -> None:
        spec, url, content_type = self.worker.spec, visit.entry.url, record["content_type"]
        kind = essence(content_type)
        if visit.entry.flags & START and spec.sitemap:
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
            refresh = header_text(values[-1]) if (values := header_values(response, b"Refresh")) else None
            check = spec.check or spec.assets
            page = read_html(response.body, url, content_type, check=check, refresh=refresh, soft_404=spec.soft_404)
            if check and visit.source is not None:
                _use_lines_of(read_html(visit.source, url, content_type, check=True), page)
            if spec.check or spec.site_url:
                self._prepare_check(visit, response, page)
            self._take_page(visit, response, page, record)
        elif kind == "text/css" and (spec.assets or (spec.check and not visit.entry.flags & OUTSIDE)):
            from crawlerproj.extract.css import read_css

            sheet = read_css(response.body, url, content_type)
            record["embeds"] = sheet.embeds
            if sheet.invalid:
                record["invalid"] = list(sheet.invalid)
            _point_at(copy_at(self.worker, visit), sheet.embeds)
            take_up_embeds(self.worker, visit, record)

    def _judge_start(self, visit: Visit, response: Response, record: Record) -> None:
        from crawlerproj.extract.sitemap import is_sitemap

        if is_sitemap(response.body):
            visit.state.start, record["role"] = visit.entry.url, "sitemap"
        elif 0 < self.worker.config.DOWNLOAD_MAXSIZE < len(response.body):
            raise UrlError(
                "too_large", f"the body is larger than {self.worker.config.DOWNLOAD_MAXSIZE:,} bytes (DOWNLOAD_MAXSIZE)"
            )

    def _prepare_check(self, visit: Visit, response: Response, page: Page) -> None:
        """Complete a page's facts, and turn its links to the published site into links to the copy."""
        facts = page.facts
        if "refresh" not in facts:
            note_declared_site(self.worker, visit, page.canonical or page.meta.get("og:url"), page.targets)
        copy = copy_at(self.worker, visit)
        if says_noindex(page.meta_tags, header_values(response, b"X-Robots-Tag")):
            facts["noindex"] = True
        if (copy.published if copy else visit.entry.url).startswith("https:"):
            loaded = (embed["url"] for embed in page.embeds if is_loaded(embed))
            own = origin_of(visit.entry.url) + "/"
            if insecure := [url for url in loaded if url.startswith("http:") and not url.startswith(own)]:
                facts["insecure"] = list(dict.fromkeys(insecure))
        page.targets = _to_fetch(copy, page.targets)
        _point_at(copy, chain(page.links, page.embeds))
        if copy and page.canonical:
            facts["canonical"] = copy.locate(page.canonical)
        if copy and "refresh" in facts:
            facts["refresh"] = copy.locate(facts["refresh"])
        if copy and "hreflang" in facts:
            facts["hreflang"] = {language: copy.locate(url) for language, url in facts["hreflang"].items()}

    def _take_page(self, visit: Visit, response: Response, page: Page, record: Record) -> None:
        spec, flags = self.worker.spec, visit.entry.flags
        record["title"], record["lang"], record["canonical"] = page.title, page.lang, page.canonical
        record["meta"] = page.meta
        if page.warning:
            record["warning"] = joined_warnings(record.get("warning"), page.warning)
        if spec.check:
            record["anchors"], record["facts"] = page.anchors, page.facts
        if flags & CHECK:
            record.update({"links": [], "feeds": [], "scripts": [], "images": [], "assets": []})
        else:
            record["links"], record["feeds"], record["scripts"] = page.links, page.feeds, page.scripts
            record["images"], record["assets"] = page.images, page.assets
        if not flags & (CHECK | OUTSIDE):
            if spec.check or spec.assets:
                record["embeds"] = page.embeds
            if page.invalid:
                record["invalid"] = page.invalid
            if says_nofollow(page.meta_tags, header_values(response, b"X-Robots-Tag"), self.worker.robots_token):
                record["nofollow"] = True
        take_up_page(self.worker, visit, record, page.targets)

    def _read_sitemap(self, visit: Visit, response: Response, record: Record) -> None:
        from crawlerproj.extract.sitemap import read_sitemap

        if len(response.body) > MAX_SITEMAP_SIZE and not self.worker.is_set("DOWNLOAD_MAXSIZE"):
            raise UrlError("too_large", f"the sitemap is larger than the protocol's {MAX_SITEMAP_SIZE:,} bytes")
        max_size = max(MAX_SITEMAP_SIZE, self.worker.config.DOWNLOAD_MAXSIZE)
        sitemap = read_sitemap(response.body, visit.entry.url, max_size, is_cut="dataloss" in response.flags)
        if copy := copy_at(self.worker, visit):
            sitemap.pages, sitemap.sitemaps = _to_fetch(copy, sitemap.pages), _to_fetch(copy, sitemap.sitemaps)
        record["listed"] = sitemap.pages
        self.worker.discovery.listed(visit, sitemap.pages)
        self.worker.discovery.invalid(visit, sitemap.invalid)
        old = visit.state
        if sitemap.sitemaps and old.nesting >= MAX_SITEMAP_NESTING:
            raise UrlError("too_complex", f"sitemap indexes are nested more than {MAX_SITEMAP_NESTING} deep")
        state = EntryState(start=old.start, root=old.root, nesting=old.nesting + 1)
        self.worker.discovery.sitemaps(sitemap.sitemaps, visit.entry.url, state)


def _use_lines_of(source: Page, rendered: Page) -> None:
    """The lines of a DOM are in no file. What a script has added has no line."""
    lines: dict[str, list[int]] = {}
    for link in chain(source.links, source.embeds):
        lines.setdefault(link["url"], []).append(link["line"])
    for link in chain(rendered.links, rendered.embeds):
        del link["line"]
        if known := lines.get(link["url"]):
            link["line"] = known.pop(0)


def _to_fetch(copy: SiteCopy | None, targets: list[str]) -> list[str]:
    if copy:
        targets = list(dict.fromkeys(map(copy.locate, targets)))
    return [url for url in targets if not is_added_by_cdn(url)]


def _point_at(copy: SiteCopy | None, links: Iterable[Link]) -> None:
    if copy:
        for link in links:
            link["url"] = copy.locate(link["url"])
