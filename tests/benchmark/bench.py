"""What every part is given, and how a part says that its figures would be wrong."""

from dataclasses import dataclass
from pathlib import Path


class BenchmarkError(Exception):
    """A run failed or did the wrong work, so its cost means nothing."""


class SkippedError(Exception):
    """A part lacks an input that only the user can give."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise BenchmarkError(complaint)


@dataclass(frozen=True)
class Bench:
    #: An empty folder, deleted when the part ends.
    scratch: Path
    quick: bool = False
    #: Slow peers get the same site and as many runs as the others.
    uncapped: bool = False
    #: A folder with make_site.py, stock_spider.py and go_crawler.go, to use in place of the benchmark's own.
    baselines: Path | None = None
    #: A folder of real pages, with the text of each in ground-truth.json.
    pages: Path | None = None

    def size(self, full, quick):
        return quick if self.quick else full
