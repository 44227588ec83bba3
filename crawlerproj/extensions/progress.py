"""The extension that shows progress: a live line on a terminal, and elsewhere a line every half minute."""

import asyncio
import logging
import os
import sys
from collections import deque
from time import monotonic

from scrapy import signals
from scrapy.crawler import Crawler

from crawlerproj.text import say
from crawlerproj.worker.component import Component
from crawlerproj.worker.tallies import Tallies
from crawlerproj.worker.waiting import reasons_for_waiting

logger = logging.getLogger(__name__)

LIVE_INTERVAL = 0.25
#: The live rate is that of this many intervals.
WINDOW = 20
#: The live line leaves out shorter waits, which would only flicker.
NOTABLE_SECONDS = 2.0


class ProgressLine(Component):
    enabled_by = "PROGRESS_ENABLED"

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        crawler.signals.connect(self._start, signals.engine_started)

    def _start(self) -> None:
        if sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown"):
            self.worker.spawn(self._show_live())
        elif self.worker.config.LOG_ENABLED:
            self.worker.spawn(self._write_lines())

    async def _write_lines(self) -> None:
        write = logger.info if self.worker.config.LOG_FILE else say
        samples: deque[tuple[float, int]] = deque(maxlen=2)
        await self._counts(samples)
        while True:
            await asyncio.sleep(self.worker.config.PROGRESS_INTERVAL)
            write(f"{await self._counts(samples)}{await self._waiting(0.0)}")

    async def _show_live(self) -> None:
        samples: deque[tuple[float, int]] = deque(maxlen=WINDOW)
        handlers = list(logging.root.handlers)
        for handler in handlers:
            handler.addFilter(_make_way)
        try:
            while True:
                _draw(f"{await self._counts(samples)}{await self._waiting(NOTABLE_SECONDS)}")
                await asyncio.sleep(LIVE_INTERVAL)
        finally:
            _draw("")
            for handler in handlers:
                handler.removeFilter(_make_way)

    async def _counts(self, samples: deque[tuple[float, int]]) -> str:
        status = await self.worker.frontier.status()
        tallies = Tallies.of(status)
        samples.append((monotonic(), tallies.total))
        seconds, count = samples[-1][0] - samples[0][0], samples[-1][1] - samples[0][1]
        return (
            f"{tallies.total:,} done · {status.queued + status.in_flight:,} queued · {tallies.failed:,} errors"
            f" · {count / seconds if seconds else 0:,.1f}/s"
        )

    async def _waiting(self, least: float) -> str:
        outages = self.worker.http.connector.outages if self.worker.arguments else ()
        down = [f"{outage.service} (down)" for outage in outages if outage.since]
        reasons = down or await reasons_for_waiting(self.worker, least)
        return f" · waiting for {', '.join(reasons)}" if reasons else ""


def _draw(line: str) -> None:
    # The cursor stays at the start of the line, so that records on the same terminal write over it.
    width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
    print(f"\x1b[K{line[: width - 1]}", end="\r", file=sys.stderr, flush=True)


def _make_way(record: logging.LogRecord) -> bool:
    _draw("")
    return True
