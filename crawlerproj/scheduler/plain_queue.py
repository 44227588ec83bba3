"""Where a plain spider's requests wait: in the frontier, or in this process if they cannot be stored."""

import asyncio
import heapq
import itertools
import math
from collections import OrderedDict
from collections.abc import Callable
from functools import partial

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler

from crawlerproj.downloader.plain_requests import RequestCodec
from crawlerproj.frontier.messages import CUT, LAST, Entry
from crawlerproj.job.entry_state import EntryState
from crawlerproj.scheduler.plain_dupefilter import MEMORY, RequestKeys
from crawlerproj.scheduler.scrapy_internals import wake_engine
from crawlerproj.scheduler.shared_objects import carried_by, content_of
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import Visit
from crawlerproj.worker.work import Root, Work, current_work

MAX_PRIORITY = LAST // 2 - 1
#: How many stored requests are also kept as they are, which spares reading them back.
LIVE_REQUESTS = 10_000


class RequestQueue(Component):
    def __init__(self, crawler: Crawler, spider: Spider, queue_of: Callable[[Request], str]) -> None:
        super().__init__(crawler)
        self.keys = RequestKeys(crawler)
        self._spider = spider
        self._queue_of = queue_of
        self._codec = RequestCodec(spider)
        self._offered: set[str] = set()
        self._live: OrderedDict[str, Request] = OrderedDict()
        self._live_max = math.inf if self.worker.is_only_process else LIVE_REQUESTS
        #: In a crawl of one process, requests that have an object in common are never read back.
        self._sharing: set[str] = set()
        self._spared: dict[str, Request] = {}
        self._is_shared = self.worker.is_shared
        self._serial = itertools.count()
        #: A heap of those that cannot be stored.
        self.unstored: list[tuple[int, int, Work]] = []
        #: Of the requests that no request led to, such as those that are made on `spider_idle`.
        self.orphans = Root(is_repeat=False, on_done=lambda root: None)
        self.on_queued: Callable[[], None] = lambda: None

    def forget(self) -> None:
        self._offered.clear()

    def add(self, request: Request) -> bool:
        """Return False for a repeat that this process can tell. The frontier's verdict on the rest comes later."""
        parent = current_work()
        root = parent.root if parent else self.orphans
        key = self.keys.key_of(request, parent)
        if key is None or key in root.keys or (key in self._offered and not root.is_repeat):
            self.keys.df.log(request, self._spider)
            return False
        if len(self._offered) >= MEMORY:
            self._offered.clear()
        self._offered.add(key)
        referrer = parent.request.url if parent and parent.request else None
        entry = Entry(request.url, self._queue_of(request), self._level_of(request), referrer=referrer, key=key)
        self.worker.has_added_work()
        try:
            if self.worker.start_waits and self.worker.is_starting:
                raise TypeError("start() may be waiting for it")
            entry = entry._replace(extra=self._codec.pack(request, self._state_for(request, key, parent)))
        except TypeError as reason:
            self._hold(Work(key, root, request, referrer=referrer), entry, reason)
            return True
        self._live.setdefault(key, request)
        if len(self._live) > self._live_max:
            oldest = self._live.popitem(last=False)
            if oldest[0] in self._sharing:
                self._spared[oldest[0]] = oldest[1]
        self.worker.lease_loop.offer([entry]).add_done_callback(partial(self._stored, key, request))
        return True

    def work_for(self, visit: Visit, root: Root) -> Work:
        entry = visit.entry
        self._sharing.discard(entry.key)
        if request := self._live.pop(entry.key, None) or self._spared.pop(entry.key, None):
            return Work(entry.key, root, request, visit, entry.referrer)
        work = Work(entry.key, root, request := self._codec.unpack(entry.url, visit.state), visit, entry.referrer)
        if copies := [value for name, value in carried_by(request).items() if name in visit.state.shared]:
            content = content_of(copies)
            work.has_changed_copy = lambda: content_of(copies) != content
        return work

    def _state_for(self, request: Request, key: str, parent: Work | None) -> EntryState:
        state = EntryState()
        if parent is None:
            return state
        # What a crash cost its parent is for this request to make good.
        is_successor = request is parent.replacement or request.url == parent.record["url"]
        state.is_repeat = parent.root.is_repeat and is_successor
        for name, value in carried_by(request).items():
            if (first := parent.carried.setdefault(id(value), (value, key))[1]) != key:
                state.shared.append(name)
                self._sharing |= set() if self._is_shared else {first, key}
        return state

    def pop_unstored(self) -> Work:
        return heapq.heappop(self.unstored)[2]

    def _level_of(self, request: Request) -> int:
        priority = max(-MAX_PRIORITY, min(request.priority, MAX_PRIORITY))
        if priority != request.priority:
            self.worker.warn_once("priority", f"A priority beyond ±{MAX_PRIORITY:,} counts as that")
        return MAX_PRIORITY + 1 - priority

    def _stored(self, key: str, request: Request, admitted: asyncio.Future[list[bool]]) -> None:
        if admitted.result()[0]:
            self.on_queued()
            return
        if self._live.get(key) is request:
            del self._live[key]
            self._sharing.discard(key)
        self._drop(request)

    def _hold(self, work: Work, entry: Entry, reason: TypeError) -> None:
        self.worker.warn_once(
            "unstored",
            f"The request for {entry.url} cannot be stored: {reason}. Such requests stay in this process, and after "
            "a crash the request that led to them is repeated.",
        )
        work.root.keys.add(work.key)
        work.root.pending += 1
        self.worker.lease_loop.offer([entry._replace(level=CUT)]).add_done_callback(partial(self._claimed, work))

    def _claimed(self, work: Work, admitted: asyncio.Future[list[bool]]) -> None:
        assert work.request is not None
        if admitted.result()[0] or work.root.is_repeat:
            heapq.heappush(self.unstored, (-work.request.priority, next(self._serial), work))
            self.worker.unstored += 1
            self.crawler.stats.inc_value("scheduler/unserializable")
            self.on_queued()
        else:
            self._drop(work.request)
            work.root.finish_one()
        wake_engine(self.crawler)

    def _drop(self, request: Request) -> None:
        if not request.dont_filter:
            self.keys.df.log(request, self._spider)
        self.crawler.signals.send_catch_log(signals.request_dropped, request=request, spider=self._spider)
