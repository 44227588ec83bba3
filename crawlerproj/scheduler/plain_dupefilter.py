"""A plain spider's own idea of which requests are the same, as keys of the frontier's seen set."""

import hashlib
import secrets
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter, RFPDupeFilter
from scrapy.utils.misc import build_from_crawler, load_object
from scrapy.utils.request import RequestFingerprinter

from crawlerproj.worker.component import Component
from crawlerproj.worker.work import Work

#: The modules of the filters whose whole job is the frontier's.
_USUAL = ("scrapy.dupefilters", "scrapy_redis.dupefilter")
#: How many fingerprints are remembered. Computing one costs about as much as making the request.
MEMORY = 100_000


class RequestKeys(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        kind = load_object(crawler.settings["DUPEFILTER_CLASS"])
        is_usual = kind is not BaseDupeFilter and (
            kind.__module__ in _USUAL or kind.__module__.startswith("crawlerproj.")
        )
        self.df: Any
        if is_usual:
            debug = crawler.settings.getbool("DUPEFILTER_DEBUG")
            self.df = RFPDupeFilter(debug=debug, fingerprinter=crawler.request_fingerprinter)
        else:
            # The first is how scrapy-redis builds one.
            self.df = (
                kind.from_spider(crawler.spider) if hasattr(kind, "from_spider") else build_from_crawler(kind, crawler)
            )
        decides = type(self.df).request_seen
        self._decides_itself = decides is BaseDupeFilter.request_seen or decides.__module__ not in _USUAL
        if self._decides_itself and decides is not BaseDupeFilter.request_seen and not self.worker.is_only_process:
            self.worker.warn_once(
                "DUPEFILTER_CLASS",
                f"{kind.__name__}.request_seen decides what is a repeat, so other workers and resumed crawls share "
                "only what that keeps itself",
            )
        goes_by_url = is_usual and type(crawler.request_fingerprinter) is RequestFingerprinter
        self._by_url: dict[str, str] | None = {} if goes_by_url else None

    def key_of(self, request: Request, parent: Work | None) -> str | None:
        """Return a request's key, or None if the project's own filter drops it."""
        if not (request.dont_filter or self._decides_itself):
            return self._fingerprint(request)
        # On a repeat, the filter may remember a request that was lost with its worker.
        if not request.dont_filter and self.df.request_seen(request) and not (parent and parent.root.is_repeat):
            return None
        if parent is None:
            return secrets.token_hex(16)
        # By its parent and its place, so that a parent that is repeated after a crash cannot multiply it.
        name = f"{request is parent.replacement} {self._fingerprint(request)}"
        parent.places[name] += 1
        return hashlib.sha256(f"{parent.key} {name} {parent.places[name]}".encode()).hexdigest()[:32]

    def _fingerprint(self, request: Request) -> str:
        known = self._by_url
        if known is None or request.method != "GET" or request.body or "verbatim_url" in request.meta:
            return self._computed(request)
        if (fingerprint := known.get(request.url)) is None:
            if len(known) >= MEMORY:
                known.clear()
            fingerprint = known[request.url] = self._computed(request)
        return fingerprint

    def _computed(self, request: Request) -> str:
        if self._decides_itself:
            return self.crawler.request_fingerprinter.fingerprint(request).hex()
        return str(self.df.request_fingerprint(request))
