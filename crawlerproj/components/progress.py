"""The extension that shows a live line of progress, where stderr is a terminal."""

import asyncio
import logging
import sys
from collections import deque
from time import monotonic
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.components.context import worker_of
from crawlerproj.worker.tallies import Tallies

INTERVAL = 0.25
#: The rate is that of this many intervals.
WINDOW = 20


class Progress:
    def __init__(self, crawler: Crawler) -> None:
        from rich.console import Console

        self._worker = worker_of(crawler)
        self._console = Console(stderr=True, highlight=False)
        crawler.signals.connect(self._start, signals.engine_started)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (sys.stderr.isatty() and crawler.settings.getbool("PROGRESS_ENABLED")):
            raise NotConfigured
        return cls(crawler)

    def _start(self) -> None:
        if not self._console.is_dumb_terminal:
            self._worker.spawn(self._show())

    async def _show(self) -> None:
        samples: deque[tuple[float, int]] = deque(maxlen=WINDOW)
        handlers = list(logging.root.handlers)
        for handler in handlers:
            handler.addFilter(self._make_way)
        try:
            while True:
                status = await self._worker.frontier.status()
                tallies = Tallies.of(status)
                samples.append((monotonic(), tallies.total))
                seconds, count = samples[-1][0] - samples[0][0], samples[-1][1] - samples[0][1]
                errors = f"[red]{tallies.failed:,} errors[/]" if tallies.failed else "0 errors"
                self._draw(
                    f"[bold]{tallies.total:,}[/] done · {status.queued + status.in_flight:,} queued · {errors}"
                    f" · {count / seconds if seconds else 0:,.1f}/s"
                )
                await asyncio.sleep(INTERVAL)
        finally:
            self._draw("")
            for handler in handlers:
                handler.removeFilter(self._make_way)

    def _draw(self, markup: str) -> None:
        # The cursor stays at the start of the line, so that records on the same terminal write over it.
        self._console.file.write("\x1b[K")
        self._console.print(markup, end="\r", no_wrap=True, crop=True)

    def _make_way(self, record: logging.LogRecord) -> bool:
        self._draw("")
        return True
