"""A crawl's counters, read as outcomes."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from crawlerproj.frontier.messages import Status
from crawlerproj.worker.visit import ANSWERED, TRUNCATED

#: Errors that are the crawler's own choice not to fetch, and not a fault of the site.
LEFT_OUT = ("robots", "throttled", "trap", "private_address", "dropped", "blocked")


@dataclass(frozen=True)
class Tallies:
    #: URLs by their error, or `ok`.
    outcomes: Counter[str]
    #: Whether any server replied, if only with a robots.txt that keeps the crawler out.
    answered: bool

    @classmethod
    def of(cls, status: Status) -> Self:
        outcomes: Counter[str] = Counter()
        for name, count in status.tallies.items():
            outcomes[name.removesuffix(ANSWERED)] += count
        return cls(outcomes, any(name.endswith(ANSWERED) or name in ("robots", "throttled") for name in status.tallies))

    @property
    def total(self) -> int:
        return self.outcomes.total()

    @property
    def errors(self) -> dict[str, int]:
        return {name: count for name, count in self.outcomes.most_common() if name not in ("ok", TRUNCATED, *LEFT_OUT)}

    @property
    def failed(self) -> int:
        return sum(self.errors.values())
