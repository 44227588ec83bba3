"""The dupefilter: it says which requests are the same, and spares the frontier the repeats that this process can tell.

The seen set itself is the frontier's, because marking a URL and queuing it have to be one step.
"""

import hashlib
import logging

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.utils.request import RequestFingerprinter

from crawlerproj.downloader.stored_requests import unpack_request
from crawlerproj.frontier.messages import PREREQUISITE, Entry
from crawlerproj.job.entry_state import INVALID, EntryState
from crawlerproj.urls import normalize
from crawlerproj.worker.component import Component

logger = logging.getLogger(__name__)

#: The key in `Request.meta` under which `request_seen` is shown the entry that a request is about to become.
ENTRY = "_entry"


class FrontierDupeFilter(Component, BaseDupeFilter):
    """A subclass that overrides `request_fingerprint` or `request_seen` is asked about links too."""

    def __init__(self, crawler: Crawler) -> None:
        Component.__init__(self, crawler)
        self.debug = self.worker.config.DUPEFILTER_DEBUG
        self._has_fingerprinter = type(crawler.request_fingerprinter) is not RequestFingerprinter
        self._marks: set[str] = set()

    def open(self) -> None:
        """Take part in the crawl that the worker has joined."""
        # A Request for each link would cost more than all else that is done with it.
        if self._is_overridden("request_fingerprint") or self._has_fingerprinter:
            self.worker.lease_loop.prepare_entry = self._with_fingerprint
        if self._is_overridden("request_seen"):
            self.worker.discovery.is_unwanted = lambda entry: self.request_seen(_request_for(entry))

    def request_fingerprint(self, request: Request) -> str:
        """Return what requests to one host have in common if they are the same."""
        if self._has_fingerprinter:
            return self.crawler.request_fingerprinter.fingerprint(request).hex()
        url = normalize(request.url) or request.url
        return hashlib.sha256(f"{request.method} {url} ".encode() + request.body).hexdigest()[:40]

    def request_seen(self, request: Request) -> bool:
        """Tell whether this process has queued the request, or been asked about it, before."""
        discovery = self.worker.discovery
        if entry := request.meta.get(ENTRY):
            return discovery.is_repeat(entry)
        is_like_a_link = request.method == "GET" and not request.body
        return (is_like_a_link and discovery.has_offered(normalize(request.url) or request.url)) or self.mark(request)

    def mark(self, request: Request) -> bool:
        """Note that a user's code asked about a request, and tell whether it had before.

        A mark keeps no link from being followed, or the pages of a crawl would depend on when it was made.
        """
        fingerprint = self.request_fingerprint(request)
        was_marked = fingerprint in self._marks
        self._marks.add(fingerprint)
        return was_marked

    def log(self, request: Request, spider: Spider) -> None:
        self.crawler.stats.inc_value("dupefilter/filtered")
        if self.debug:
            logger.debug("Filtered duplicate request: %s", request)

    def _is_overridden(self, name: str) -> bool:
        return not getattr(self, name).__module__.startswith(f"{__package__}.")

    def _with_fingerprint(self, entry: Entry) -> Entry:
        if entry.level == PREREQUISITE or entry.flags & INVALID:
            return entry
        return entry._replace(key=f"{entry.host} {self.request_fingerprint(_request_for(entry))}")


def _request_for(entry: Entry) -> Request:
    own = EntryState.unpack(entry.extra).request or {}
    options = {name: unpack_request(own, name) for name in ("method", "headers", "body") if name in own}
    meta = (unpack_request(own, "meta") or {}) | {ENTRY: entry, "depth": entry.depth, "verbatim_url": True}
    return Request(entry.url, meta=meta, **options)
