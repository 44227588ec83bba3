"""The throttle extension: it sets each host's limits, and turns what a host does into changes of its delay.

The waiting itself is the frontier's, which leases only what may start now.
"""

import math
from dataclasses import replace
from time import monotonic
from typing import Self

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.components.context import header_text, shared_setting, worker_of
from crawlerproj.errors import UrlError
from crawlerproj.frontier.model import Limits, Note
from crawlerproj.options import is_set
from crawlerproj.politeness import BUSY_STATUSES, Pace, retry_after
from crawlerproj.robots import DAY
from crawlerproj.worker.visit import Visit

#: The note of a host that has asked to be left alone for longer than HOST_WAIT_MAX.
THROTTLED = "throttled"
_DELAY_SETTINGS = ("DOWNLOAD_DELAY", "AUTOTHROTTLE_START_DELAY", "AUTOTHROTTLE_TARGET_CONCURRENCY")


class Throttle:
    _default: Pace
    _wait_max: float
    _limits: Limits

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = worker_of(crawler)
        self._is_published = False
        self._paces: dict[str, Pace] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def prepare(self) -> None:
        """Work out the limits, once the worker has joined and so knows those of the crawl."""
        crawler, settings = self._crawler, self._crawler.settings
        self._wait_max = shared_setting(crawler, "HOST_WAIT_MAX")
        self._default = Pace(
            min_delay=shared_setting(crawler, "DOWNLOAD_DELAY"),
            start_delay=shared_setting(crawler, "AUTOTHROTTLE_START_DELAY"),
            max_delay=shared_setting(crawler, "AUTOTHROTTLE_MAX_DELAY"),
            concurrency=int(shared_setting(crawler, "CONCURRENT_REQUESTS_PER_DOMAIN")),
            adaptive=bool(shared_setting(crawler, "AUTOTHROTTLE_ENABLED")),
            target_concurrency=shared_setting(crawler, "AUTOTHROTTLE_TARGET_CONCURRENCY"),
        )
        jitter = settings.getfloat("DOWNLOAD_DELAY_JITTER")
        if is_set(settings, "RANDOMIZE_DOWNLOAD_DELAY") and settings.getbool("RANDOMIZE_DOWNLOAD_DELAY"):
            jitter = jitter or 0.5
        self._limits = Limits(self._default.limits(), {}, jitter)
        for host, slot in self._worker.joined.manners.slots.items():
            delay = slot.get("delay", self._default.min_delay)
            concurrency = max(1, int(slot.get("concurrency", self._default.concurrency)))
            self._set_pace(host, replace(self._default, min_delay=delay, concurrency=concurrency))

    def exempt(self, host: str) -> None:
        """Give a host on the user's own machine no delay, unless the user set one. It can still ask for a rest."""
        chosen = self._worker.joined.manners.chosen
        if host in self._paces or chosen.get("AUTOTHROTTLE_ENABLED") or any(name in chosen for name in _DELAY_SETTINGS):
            return
        self._set_pace(host, replace(self._default, min_delay=0.0, start_delay=0.0, target_concurrency=math.inf))
        if self._is_published:
            self.publish()

    def publish(self) -> None:
        """Hand the limits to the frontier."""
        self._is_published = True
        self._worker.frontier.set_limits(self._limits)

    def saw_response(self, visit: Visit, response: Response, latency: float) -> None:
        """Adapt to a response. Raise UrlError if it asks for a longer wait than HOST_WAIT_MAX."""
        status = response.status
        if status not in BUSY_STATUSES:
            visit.adjustment = self._paces.get(visit.entry.host, self._default).after_response(status, latency)
            if status < 400:
                return
        asked = header_text(response.headers.get(b"Retry-After"))
        wait = retry_after(asked, header_text(response.headers.get(b"Date"))) if asked else None
        if status in BUSY_STATUSES:
            self._back_off(visit, wait if wait is not None and wait <= self._wait_max else None)
        elif wait is not None and wait <= self._wait_max:
            self._pause(visit, wait)
        if wait is not None and wait > self._wait_max:
            detail = f"the host asked for a wait of {wait:.0f} s, which is over HOST_WAIT_MAX"
            self._worker.pump.batch.notes.append(Note(visit.entry.host, THROTTLED, detail, min(wait, DAY)))
            self._pause(visit, 0.1)
            raise UrlError("throttled", detail, status=status, connected=True)

    def saw_failure(self, visit: Visit, error: UrlError) -> None:
        if error.kind == "timeout":
            self._back_off(visit, None)

    def _back_off(self, visit: Visit, asked: float | None) -> None:
        pace = self._paces.get(visit.entry.host, self._default)
        visit.adjustment = pace.after_overload()
        self._pause(visit, pace.pause_after_overload(visit.baggage.attempts) if asked is None else asked)

    def _pause(self, visit: Visit, seconds: float) -> None:
        visit.pause = seconds
        visit.notes.quiet_until = max(visit.notes.quiet_until, monotonic() + seconds)

    def _set_pace(self, host: str, pace: Pace) -> None:
        self._paces[host] = pace
        self._limits.by_host[host] = pace.limits()
