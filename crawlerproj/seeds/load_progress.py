"""What `scrapy seed` tells its user on stderr: bad rows, progress and a summary."""

import asyncio
import sys
from time import monotonic

from crawlerproj.seeds.bulk import LoadCounts
from crawlerproj.seeds.seed_list import SeedList
from crawlerproj.text import counted

SHOWN_BAD_ROWS = 100
#: Seconds between updates on a terminal, and between lines in a log.
TERMINAL_INTERVAL, LOG_INTERVAL = 0.25, 5.0


class LoadProgress:
    def __init__(self, source: str) -> None:
        self.counts = LoadCounts()
        self._source = "stdin" if source == "-" else source
        self._bad_rows = 0
        self._began = monotonic()
        self._is_terminal = sys.stderr.isatty()

    def bad_row(self, line: int, reason: str) -> None:
        self._bad_rows += 1
        if self._bad_rows <= SHOWN_BAD_ROWS:
            self._write(f"warning: {self._source}, line {line}: {reason}")

    async def show(self, seeds: SeedList) -> None:
        while True:
            await asyncio.sleep(TERMINAL_INTERVAL if self._is_terminal else LOG_INTERVAL)
            share = "" if seeds.fraction_read is None else f"{seeds.fraction_read:.0%}: "
            self._write(f"{share}{self._figures()}", end="\r" if self._is_terminal else "\n")

    def summarize(self, seeds: SeedList, what_was_done: str) -> None:
        if self._bad_rows > SHOWN_BAD_ROWS:
            self._write(f"warning: only the first {SHOWN_BAD_ROWS} bad rows are shown")
        if self.counts.with_credentials:
            self._write(f"warning: credentials were dropped from {counted(self.counts.with_credentials, 'URL')}")
        if seeds.heading_lines:
            self._write(f"Took the first {counted(seeds.heading_lines, 'line')} of {self._source} for a heading")
        self._write(f"{what_was_done}: {self._figures()}")

    def _figures(self) -> str:
        new, repeated, seconds = self.counts.new, self.counts.repeated, monotonic() - self._began
        rows = f"{new:,} new, {repeated:,} repeated, {counted(self._bad_rows, 'bad row')}"
        return f"{rows} in {seconds:.1f} s ({(new + repeated) / seconds:,.0f}/s)"

    def _write(self, line: str, end: str = "\n") -> None:
        print(("\x1b[K" if self._is_terminal else "") + line, end=end, file=sys.stderr, flush=True)
