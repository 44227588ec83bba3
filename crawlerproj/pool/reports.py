"""What a parent tells a child at its start, and a child its parent at its end."""

from dataclasses import dataclass, field
from typing import Any, Self

from scrapy.crawler import Crawler

from crawlerproj.errors import FatalError
from crawlerproj.job.joining import Joined
from crawlerproj.worker.worker import Worker

#: The attributes of a Worker that joining a crawl settles.
SETTLED = ("name", "run", "cookies_run", "start_load")
#: Those that count something for the summary.
_COUNTS = ("spider_errors", "unstored", "unkept_failures")
#: Stats that are about one process, or that the parent counts for all.
_OWN_STATS = ("log_count/", "memusage/")


@dataclass(frozen=True)
class Welcome:
    joined: Joined
    lease_seconds: float
    settled: dict[str, Any]
    takes_json_lines: bool


@dataclass(frozen=True)
class FinalReport:
    error: FatalError | None
    #: Whether the error is one that lets the crawl go on.
    is_late: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    stats: dict[str, int] = field(default_factory=dict)
    reason: str = "error"
    #: So that the parent does not warn that nothing has read them.
    read_settings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        worker, stats = Worker.of(crawler), crawler.stats.get_stats()
        return cls(
            worker.error,
            worker.error is worker.late_error,
            {name: getattr(worker, name) for name in _COUNTS},
            {name: value for name, value in stats.items() if type(value) is int and not name.startswith(_OWN_STATS)},
            stats["finish_reason"],
            [name for name, each in crawler.settings.attributes.items() if getattr(each, "was_read", False)],
        )

    def add_to(self, crawler: Crawler) -> None:
        worker = Worker.of(crawler)
        if self.is_late:
            worker.late_error = worker.late_error or self.error
        elif self.error:
            worker.fail(self.error)
        for name, count in self.counts.items():
            setattr(worker, name, getattr(worker, name) + count)
        for name, value in self.stats.items():
            (crawler.stats.max_value if name.endswith("max") else crawler.stats.inc_value)(name, value)
        for name in self.read_settings:
            crawler.settings.get(name)
