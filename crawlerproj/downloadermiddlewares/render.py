"""The middleware behind `-a render`: it puts the browser's DOM in place of a page's body."""

import codecs
import logging
from collections import Counter
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import HtmlResponse, Response

from crawlerproj.browser.messages import Answer, RenderError, Rendering
from crawlerproj.config import Config
from crawlerproj.downloader.responses import content_type_of, digest_of
from crawlerproj.downloadermiddlewares.page_requests import PageRequests, answer_from
from crawlerproj.downloadermiddlewares.redirect import RedirectMiddleware
from crawlerproj.errors import FatalError
from crawlerproj.extract.decoding import decode_html
from crawlerproj.extract.mime import essence
from crawlerproj.job.entry_state import IMAGE, OUTSIDE, ROBOTS, SITEMAP
from crawlerproj.policy.routes import is_elsewhere, split_route
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import Visit

if TYPE_CHECKING:
    from crawlerproj.browser.pool import BrowserPool
    from crawlerproj.downloadermiddlewares.render_samples import Samples

logger = logging.getLogger(__name__)

_XHTML = "application/xhtml+xml"


class RenderMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._pool: BrowserPool | None = None
        self._samples: Samples | None = None
        self._sending: Counter[str] = Counter()
        crawler.signals.connect(self._open, signals.spider_opened)

    async def _open(self) -> None:
        """Only now is it known what a crawl that this worker has joined asks for."""
        worker = self.worker
        if not worker.has_begun or worker.was_finished or worker.error:
            return
        if worker.spec.render == "never":
            for name in (name for name in Config.model_fields if name.startswith("BROWSER_") and worker.is_set(name)):
                logger.warning("setting %s has no effect: it is for -a render=always or -a render=auto", name)
            return
        try:
            from crawlerproj.browser.pool import BrowserPool
            from crawlerproj.downloadermiddlewares.render_samples import Samples

            self._pool = await BrowserPool.start(worker.config)
        except FatalError as error:
            worker.fail(error)
            raise CloseSpider("error") from None
        self._samples = Samples(self.crawler) if worker.spec.render == "auto" else None
        self.crawler.signals.connect(self._pool.close, signals.spider_closed)
        self.crawler.signals.connect(self._count_sending, signals.request_reached_downloader)
        self.crawler.signals.connect(self._count_sending, signals.request_left_downloader)

    def _count_sending(self, signal: object, request: Request) -> None:
        self._sending += {request.url: 1 if signal is signals.request_reached_downloader else -1}

    def process_response(self, request: Request, response: Response) -> Response | Awaitable[Response]:
        if self._pool is None or response.status != 200 or not isinstance(response, HtmlResponse):
            return response
        visit = self.worker.downloading.get(request)
        if visit is None or visit.entry.flags & (OUTSIDE | IMAGE | ROBOTS | SITEMAP) or "partial" in response.flags:
            return response
        if self._samples:
            return self._samples.render_if_needed(visit, response, lambda: self._render(visit, request, response))
        return self._render(visit, request, response)

    async def _render(self, visit: Visit, request: Request, response: Response) -> Response:
        assert self._pool is not None
        lease_loop, url = self.worker.lease_loop, visit.entry.url
        # The page's requests need its host's turn, and the cookies that its response has set.
        lease_loop.release(visit)
        await lease_loop.admit([])
        network = PageRequests(self.crawler, visit, self._sending)
        visit.fields = fields = dict(visit.fields or {})
        try:
            rendering = await self._pool.render(url, _document_of(url, response), network)
        except RenderError as error:
            fields |= {"rendered": False, "error": "failed", "error_detail": f"it was not rendered: {error}"}
            self.worker.summary_notes.add("unrendered", url, str(error))
            return response
        fields |= {"rendered": True, "size": len(response.body), "digest": digest_of(response.body)}
        if network.failures:
            fields["failed_requests"] = [failure for _, failure in sorted(network.failures.items())]
        if rendering.has_left or is_elsewhere(url, rendering.url):
            if redirects := self.crawler.get_downloader_middleware(RedirectMiddleware):
                return await redirects.follow(visit, request, response, rendering.url)
            fields["redirect_to"] = split_route(rendering.url)[0]
            return response
        self._add_remarks(url, rendering, network, fields)
        visit.source = response.body
        # The mark overrules the encoding that the headers or the markup name.
        body = codecs.BOM_UTF8 + rendering.markup.encode()
        return response.replace(body=body, encoding="utf-8", flags=[*response.flags, "rendered"])

    def _add_remarks(self, url: str, rendering: Rendering, network: PageRequests, fields: dict[str, Any]) -> None:
        doubts = [rendering.unsettled] if rendering.unsettled else []
        if network.barred:
            doubts.append(f"deny or external=false kept it from {min(network.barred)}")
        if blocked := [failure["url"] for failure in network.failures.values() if failure["error"] == "blocked"]:
            doubts.append(f"`host --block` kept it from {min(blocked)}")
        if doubts:
            self.worker.summary_notes.add("partly_rendered", url, "; ".join(doubts))
        if remarks := [*doubts, *rendering.remarks]:
            fields["warning"] = "; ".join(remarks)


def _document_of(url: str, response: Response) -> Answer:
    """Name the encoding that the crawler reads a page in. The browser would never guess UTF-8."""
    content_type = content_type_of(response)
    is_xml = essence(content_type) == _XHTML
    encoding = decode_html(response.body, url, content_type, xml=is_xml)[1]
    labelled = response.copy()
    labelled.headers[b"Content-Type"] = f"{_XHTML if is_xml else 'text/html'}; charset={encoding}"
    return answer_from(labelled)
