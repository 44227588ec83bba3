"""The requests of a LinksSpider's subclass that cannot be stored. They stay here, and hold their page's lease open."""

import asyncio
from collections import Counter, deque
from collections.abc import Container

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.frontier.messages import CUT
from crawlerproj.urls import normalize
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import VISIT, Visit


class UnstoredRequests(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._waiting: deque[Visit] = deque()
        self._begun: list[Visit] = []
        #: The leased visit that each descends from, or None.
        self._roots: dict[Visit, Visit | None] = {}
        #: How many descend from each.
        self.open: Counter[Visit | None] = Counter()
        self._seen: set[tuple[str, str, bytes]] = set()

    def add(self, request: Request, reason: str) -> bool:
        parent: Visit | None = request.meta.get(VISIT)
        url = normalize(request.url) or "http://invalid/"
        entry = self.worker.discovery.requested(parent, url)
        if entry.level == CUT or (not request.dont_filter and (url, request.method, request.body) in self._seen):
            return False
        self.worker.warn_once("unstored", f"{reason[0].upper()}{reason[1:]}. Such requests stay in this process.")
        self._seen.add((url, request.method, request.body))
        visit = Visit.without_lease(entry)
        visit.unstored, visit.state.root = request, parent.state.root if parent else ""
        root = self._roots.get(parent) if parent and parent.unstored else parent
        self._roots[visit] = root
        self.open[root] += 1
        self._waiting.append(visit)
        self.worker.unstored += 1
        return True

    def take(self) -> Visit | None:
        if not self._waiting or len(self._begun) >= self.worker.config.CONCURRENT_REQUESTS:
            return None
        self._begun.append(self._waiting.popleft())
        return self._begun[-1]

    def collect(self, *active: Container[object]) -> None:
        """Let go of those whose request is in none of Scrapy's hands."""
        ended = [visit for visit in self._begun if not any(visit.request in some for some in active)]
        for visit in () if self.worker.interrupted else ended:
            self._begun.remove(visit)
            self.open[root := self._roots.pop(visit)] -= 1
            if not self.open[root]:
                del self.open[root]

    async def until_starts_are_done(self) -> None:
        while self.open[None]:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        await self.worker.acknowledger.flush()
