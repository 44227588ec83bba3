"""The extension that logs the summary and fails the run, where Scrapy's own commands run the crawl."""

import logging
from time import monotonic

from scrapy import signals
from scrapy.crawler import Crawler

from crawlerproj.worker.component import Component
from crawlerproj.worker.summary import summary
from crawlerproj.worker.tallies import Tallies
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)


def log_summary(worker: Worker, seconds: float) -> None:
    """It is a warning unless this run has finished the crawl with no failure."""
    status = worker.last_status
    is_whole = status and status.finished and not (Tallies.of(status).failed or worker.unkept_failures)
    if lines := summary(worker, seconds):
        logger.log(logging.INFO if is_whole and not worker.was_finished else logging.WARNING, "\n".join(lines))


class Ending(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._began = monotonic()
        self._has_run = False
        if not self.worker.has_command:
            crawler.signals.connect(self._opened, signals.spider_opened)
            crawler.signals.connect(self._started, signals.engine_started)

    def _opened(self) -> None:
        # Only now, so as to come after all other handlers.
        self.crawler.signals.connect(self._closed, signals.spider_closed)
        self.crawler.signals.connect(self._end, signals.engine_stopped)

    def _started(self) -> None:
        self._has_run = True

    def _closed(self) -> None:
        if not self._has_run:
            self._end()

    def _end(self) -> None:
        log_summary(self.worker, monotonic() - self._began)
        if self.worker.error:
            # A crawler with no spider is the one sign of failure that Scrapy's commands turn into an exit code.
            self.crawler.spider = None
