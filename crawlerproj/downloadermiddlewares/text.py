"""The middleware behind `-a text=`: it adds a response's text to its record."""

import logging
from collections.abc import Awaitable
from functools import cached_property, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from crawlerproj.downloader.responses import content_type_of
from crawlerproj.errors import FatalError, InputError, UrlError
from crawlerproj.extract.mime import essence
from crawlerproj.job.entry_state import CHECK, IMAGE, ROBOTS, SITEMAP
from crawlerproj.net.response_parser import BodyLimit
from crawlerproj.records import joined_warnings
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import Visit, VisitHandled

if TYPE_CHECKING:
    from crawlerproj.extract.text.pool import HelperPool
    from crawlerproj.extract.text.source import TextSource

logger = logging.getLogger(__name__)


class TextMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        crawler.signals.connect(self._check_setup, signals.spider_opened)

    def process_request(self, request: Request) -> None:
        if self.worker.spec.text and self._page_visit(request):
            request.meta["body_limit"] = partial(_body_limit, request.meta.get("body_limit"))

    def process_response(self, request: Request, response: Response) -> Response | Awaitable[Response]:
        spec = self.worker.spec
        if not spec.text or response.status >= 300 or (visit := self._page_visit(request)) is None:
            return response
        from crawlerproj.extract.text.source import TextSource, format_of

        body, url, content_type = response.body, visit.entry.url, content_type_of(response)
        nosniff = (response.headers.get(b"X-Content-Type-Options") or b"").lower().startswith(b"nosniff")
        if "partial" in response.flags or not (kind := format_of(body, url, content_type, nosniff=nosniff)):
            return response
        source = TextSource(body, url, content_type, kind, spec.text == "markdown", spec.whole_page)
        return self._extract(visit, source, response)

    async def _extract(self, visit: Visit, source: "TextSource", response: Response) -> Response:
        self.worker.lease_loop.release(visit)
        try:
            fields = await self._helpers.extract(source)
        except UrlError as error:
            fields = {"warning": error.detail}
        except FatalError as error:
            self.worker.fail(error)
            visit.give_back()
            raise VisitHandled from None
        earlier = visit.fields or {}
        if cause := fields.get("warning"):
            # With an error the page's links would not be followed, and the crawl would depend on the machine's speed.
            fields["warning"] = joined_warnings(earlier.get("warning"), f"no text: {cause}")
            self.worker.summary_notes.add("no_text", source.url, cause)
        visit.fields = earlier | dict(fields)
        return response

    def _page_visit(self, request: Request) -> Visit | None:
        visit = self.worker.downloading.get(request)
        return None if visit is None or visit.entry.flags & (CHECK | IMAGE | ROBOTS | SITEMAP) else visit

    @cached_property
    def _helpers(self) -> "HelperPool":
        from crawlerproj.extract.text.pool import HelperPool

        helpers = HelperPool(self.worker.config.TEXT_TIMEOUT)
        self.crawler.signals.connect(helpers.close, signals.spider_closed)
        return helpers

    def _check_setup(self) -> None:
        if not self.worker.has_begun:
            return
        if not self.worker.spec.text:
            for name in filter(self.worker.is_set, ("TEXT_STORE", "TEXT_TIMEOUT")):
                logger.warning("setting %s has no effect: it is for -a text=plain or -a text=markdown", name)
        elif not find_spec("pypdfium2"):
            self.worker.fail(InputError("text needs pypdfium2: pip install 'crawlerproj[text]'"))
            raise CloseSpider("error")


def _body_limit(otherwise: BodyLimit | None, status: int, content_type: str | None) -> int | None:
    """A check by itself would stop at the head of a PDF or a text file."""
    from crawlerproj.extract.text.source import TEXT_TYPES

    if status < 300 and essence(content_type) in TEXT_TYPES:
        return None
    return otherwise(status, content_type) if otherwise else None
