"""Crawl one site with several crawlers, in turns, and work out what a page costs each."""

import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import orjson

from tests.benchmark import sites
from tests.benchmark.bench import Bench, BenchmarkError, require
from tests.benchmark.crawlers import Crawler
from tests.benchmark.figures import table
from tests.benchmark.sites import ServedSite
from tests.benchmark.usage import MEGABYTE, Usage, measure, peak_memory
from tests.support.redis_server import RedisServer


@dataclass
class Score:
    pages: int
    #: A crawl of one page for each run, made just before it, since the machine's speed drifts.
    start_ups: list[Usage] = field(default_factory=list)
    runs: list[Usage] = field(default_factory=list)
    failure: str | None = None

    @property
    def crawling_cpu(self) -> float:
        return self.median("cpu") - median(run.cpu for run in self.start_ups)

    @property
    def rate(self) -> float:
        """Pages per CPU-second. The start-up run has paid for one page."""
        return (self.pages - 1) / self.crawling_cpu

    @property
    def spread(self) -> float:
        cpu = [run.cpu for run in self.runs]
        return (max(cpu) - min(cpu)) / median(cpu)

    def median(self, measure_name: str) -> float:
        return median(getattr(run, measure_name) for run in self.runs)

    def cells(self) -> list[str]:
        if self.failure:
            return [self.failure, "", "", "", "", ""]
        return [
            f"{self.rate:,.0f}" if self.rate >= 100 else f"{self.rate:.1f}",
            f"{self.pages:,}",
            f"{self.median('wall'):.1f} s",
            f"{self.median('peak') / MEGABYTE:.0f} MB",
            str(len(self.runs)),
            f"{self.spread:.0%}" if len(self.runs) > 1 else "",
        ]


class Race:
    """`env` is for the crawlers, and `nginx_options` are those of the sites that they will crawl.

    A peer gets no further run on a site once it has spent `peer_seconds` there.
    """

    def __init__(self, bench: Bench, env: dict | None = None, peer_seconds: float = 15, **nginx_options):
        self._peer_seconds = peer_seconds
        self._bench = bench
        self._env = env or {}
        self._nginx_options = nginx_options
        self._warmed_up: set[Crawler] = set()

    def run(self, entries: dict[Crawler, ServedSite], rounds: int) -> dict[str, Score]:
        """Crawlers take turns, so that a slow spell of the machine falls on all alike."""
        scores = {crawler: Score(len(site.pages)) for crawler, site in entries.items()}
        for _ in range(self._bench.size(rounds, 1)):
            for crawler, score in scores.items():
                had_enough = sum(run.wall for run in score.runs) > self._peer_seconds
                if not score.failure and (crawler.ours or self._bench.uncapped or not had_enough):
                    self._take_turn(crawler, entries[crawler], score)
        for score in scores.values():
            if not score.failure and score.crawling_cpu <= 0:
                score.failure = "too brief to tell from start-up"
        return {crawler.name: score for crawler, score in scores.items()}

    def _take_turn(self, crawler: Crawler, site: ServedSite, score: Score) -> None:
        try:
            score.start_ups.append(self._start_up(crawler))
            score.runs.append(self._crawl(crawler, site))
        except (BenchmarkError, FileNotFoundError) as failure:
            if crawler.ours:
                raise
            score.failure = f"failed: {str(failure).partition(' from ')[0]}"
            print(f"  {crawler.name}: {failure}", file=sys.stderr)
        else:
            print(f"  {crawler.name}: {score.pages:,} pages in {score.runs[-1].wall:.1f} s", file=sys.stderr)

    def _start_up(self, crawler: Crawler) -> Usage:
        with sites.one_page(self._bench, **self._nginx_options) as site:
            if crawler not in self._warmed_up:  # The first run fills the disk cache and compiles byte code.
                self._crawl(crawler, site)
                self._warmed_up.add(crawler)
            return self._crawl(crawler, site)

    def _crawl(self, crawler: Crawler, site: ServedSite) -> Usage:
        with ExitStack() as stack:
            output = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self._bench.scratch)), "records.jsonl")
            redis = stack.enter_context(RedisServer()) if crawler.uses_redis else None
            command = crawler.command(site.url, output, redis and redis.url)
            command.env |= self._env
            site.server.clear_log()
            usage = measure(command)
            if redis:
                usage.cpu += redis.cpu_seconds()
                usage.peak += peak_memory(redis.process.pid)
            site.require_all_fetched(once=crawler.ours)
            if crawler.ours:
                with output.open("rb") as lines:
                    good = Counter(record["url"] for record in map(orjson.loads, lines) if not record["error"])
                require(all(good[site.server.url(path)] == 1 for path in site.pages), "a page lacks its one record")
            return usage


def score_table(heading: str, scores: dict[str, Score]) -> str:
    header = [heading, "Pages per CPU-second", "Pages", "Wall time", "Peak memory", "Runs", "Spread"]
    return table(header, [[name, *score.cells()] for name, score in scores.items()])


def ratio(scores: dict[str, Score], first: str, second: str) -> float | None:
    """How many times as fast `first` is, if both were measured."""
    if any(name not in scores or scores[name].failure for name in (first, second)):
        return None
    return scores[first].rate / scores[second].rate
