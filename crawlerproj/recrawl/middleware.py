"""The downloader middleware behind `-a since`: conditional requests, and none for links that were good lately."""

import logging
import re
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from w3lib.url import file_uri_to_path

from crawlerproj.downloader.responses import REDIRECT_STATUSES
from crawlerproj.downloader.stored_requests import Added
from crawlerproj.errors import FatalError, InputError
from crawlerproj.interrupts import exiting_on_interrupt
from crawlerproj.job.entry_state import CHECK, OUTSIDE, ROBOTS
from crawlerproj.recrawl.reuse import is_reusable, lacks_archive
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import Visit

if TYPE_CHECKING:
    from crawlerproj.recrawl.store import RecordsByUrl

logger = logging.getLogger(__name__)

_CONDITIONS = {"etag": b"If-None-Match", "last_modified": b"If-Modified-Since"}
_IS_HEADER_VALUE = re.compile("[ -~\\x80-\\xff]+").fullmatch


class RecrawlMiddleware(Component):
    """It comes first, so that a link that is skipped costs no request for robots.txt either."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        assert self.worker.arguments is not None
        self._needs_bodies = self.worker.arguments.has_own_parse
        self._earlier: RecordsByUrl | None = None
        # Now, so that a wrong file neither becomes part of the crawl's spec nor costs an output its contents.
        if since := self.worker.arguments.requested.spec.since:
            owns_signals = self.worker.has_command and not self.worker.join_parent
            with exiting_on_interrupt() if owns_signals else nullcontext():
                self._load(since)
        crawler.signals.connect(self._opened, signals.spider_opened)

    def _opened(self) -> None:
        """A worker that joins a crawl learns of the file only from that."""
        try:
            if self.worker.has_begun and self.worker.spec.since and self._earlier is None:
                self._load(self.worker.spec.since)
        except FatalError as error:
            self.worker.fail(error)
            raise CloseSpider("error") from None

    def _load(self, name: str) -> None:
        from crawlerproj.recrawl.store import RecordsByUrl

        _refuse_as_output(name, self.crawler.settings.getdict("FEEDS"))
        self._earlier = RecordsByUrl(name, quiet=not self.crawler.settings.getbool("LOG_ENABLED"))
        if warning := self._earlier.file.warning():
            logger.warning("%s", warning)
        if not self._earlier.file.records:
            logger.warning("%s has no records, so every URL is new", name)
        if self._needs_bodies:
            logger.warning("The spider has a `parse` of its own, so since compares pages and downloads them all")

    def process_request(self, request: Request) -> Response | None:
        if self._earlier is None or not (visit := self.worker.downloading.get(request)) or visit.entry.flags & ROBOTS:
            return None
        visit.earlier = old = self._earlier.get(visit.entry.url)
        if not old or self._needs_bodies or visit.state.request or visit.unstored or visit.lease.superseded:
            return None
        if self._was_good_lately(visit, self._earlier):
            return self._skip(visit, request, old)
        if is_reusable(self.worker, visit, old) and not lacks_archive(self.worker, old):
            for field, header in _CONDITIONS.items():
                if isinstance(value := old.get(field), str) and _IS_HEADER_VALUE(value):
                    request.headers[header] = Added(value.encode("latin-1"))
                    visit.is_conditional = True
        return None

    def _was_good_lately(self, visit: Visit, earlier: "RecordsByUrl") -> bool:
        """A redirect is good only if its chain ends well: a target that has expired would else be asked for ever."""
        flags, max_age, record = visit.entry.flags, self.worker.spec.max_age, visit.earlier
        if not (max_age and flags & OUTSIDE and flags & CHECK) or visit.state.gate:
            return False
        for _ in range(self.worker.config.REDIRECT_MAX_TIMES + 1):
            if not record or record["error"] or record.get("bot_wall") or not 0 <= _age_of(record) <= max_age:
                return False
            if record["status"] not in REDIRECT_STATUSES:
                return is_reusable(self.worker, visit, record) if record is visit.earlier else record["status"] < 300
            record = earlier.get(str(record.get("redirect_to")))
        return False

    def _skip(self, visit: Visit, request: Request, old: dict[str, Any]) -> Response:
        # The time stays, or the link would never grow old.
        visit.fields = {"fetched_at": old["fetched_at"]}
        if old["status"] == 200:
            visit.is_conditional = True
            return Response(request.url, 304, flags=["skipped"])
        location = "#".join(str(old[name]) for name in ("redirect_to", "redirect_fragment") if old.get(name))
        headers = {"Location": location, "Content-Type": old.get("content_type"), "Content-Length": old.get("size")}
        return Response(request.url, old["status"], headers, flags=["skipped", "partial"])


def _refuse_as_output(since: str, feeds: dict[Any, Any]) -> None:
    for feed in feeds:
        with suppress(OSError):
            if Path(since).samefile(file_uri_to_path(str(feed)) if str(feed).startswith("file:") else feed):
                raise InputError(f"{since} is both since and an output; write the new records to another file")


def _age_of(record: dict[str, Any]) -> float:
    try:
        return (datetime.now(UTC) - datetime.fromisoformat(record["fetched_at"])).total_seconds()
    except (KeyError, TypeError, ValueError):
        return float("inf")
