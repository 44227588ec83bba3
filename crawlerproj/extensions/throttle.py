"""The throttle extension: it sets each host's limits, and turns what a host does into changes of its delay.

The waiting itself is the frontier's, which leases only what may start now.
"""

import math
from dataclasses import replace

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.errors import UrlError
from crawlerproj.frontier.messages import SLOT, Limits, Note
from crawlerproj.net.private_addresses import literal_address
from crawlerproj.policy.delays import BUSY_STATUSES, Pace, retry_after
from crawlerproj.policy.robots import DAY
from crawlerproj.urls import domain_of
from crawlerproj.worker.component import Component
from crawlerproj.worker.host_cache import RETRY_AFTER, THROTTLED
from crawlerproj.worker.visit import Visit

#: A run of failures doubles a host's delay this often. From then on its health decides the pauses.
MAX_DOUBLINGS = 3
_CONCURRENCY_SETTINGS = ("CONCURRENT_REQUESTS_PER_DOMAIN", "CONCURRENT_REQUESTS_PER_IP")
_DELAY_SETTINGS = ("DOWNLOAD_DELAY", "AUTOTHROTTLE_START_DELAY", "AUTOTHROTTLE_TARGET_CONCURRENCY")


class Throttle(Component):
    _default: Pace
    _limits: Limits

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._is_published = False
        self._paces: dict[str, Pace] = {}
        #: Hosts that DOWNLOAD_SLOTS allows more than a slot would, and that so join none.
        self._set_apart: set[str] = set()

    def prepare(self) -> None:
        """Work out the limits, once the worker has joined and so knows those of the crawl."""
        config = self.worker.config
        self._default = Pace(
            min_delay=config.DOWNLOAD_DELAY,
            start_delay=config.AUTOTHROTTLE_START_DELAY,
            max_delay=config.AUTOTHROTTLE_MAX_DELAY,
            concurrency=config.CONCURRENT_REQUESTS_PER_IP or config.CONCURRENT_REQUESTS_PER_DOMAIN,
            adaptive=config.AUTOTHROTTLE_ENABLED,
            target_concurrency=config.AUTOTHROTTLE_TARGET_CONCURRENCY,
        )
        jitter, randomize = config.DOWNLOAD_DELAY_JITTER, config.RANDOMIZE_DOWNLOAD_DELAY
        if randomize is not None and not (jitter and self.worker.is_set("DOWNLOAD_DELAY_JITTER")):
            jitter = 0.5 * randomize
        self._limits = Limits(self._default.limits(), {}, jitter)
        for host, slot in self.worker.joined.shared_settings.slots.items():
            delay = slot.get("delay", self._default.min_delay)
            concurrency = max(1, int(slot.get("concurrency", self._default.concurrency)))
            for name in (host, SLOT + host):
                self._set_pace(name, replace(self._default, min_delay=delay, concurrency=concurrency))
            if delay < self._default.min_delay or concurrency > self._default.concurrency:
                self._set_apart.add(host)

    async def join_slot(self, visit: Visit) -> bool:
        """Put a visit back if it has not passed the slot that its host belongs in, and tell whether it was."""
        host, passed = visit.entry.host, visit.lease.slot
        # A host keeps its first address, or workers whose name servers differ would move it to and fro.
        if self.worker.spec.throttle_by == "address" and passed and literal_address(passed[1:]):
            return False
        if (slot := await self.slot_of(host, visit.entry.url)) != passed:
            visit.slot = slot
            visit.give_back()
        return slot != passed

    async def slot_of(self, host: str, url: str) -> str:
        network, throttle_by = self.worker.http, self.worker.spec.throttle_by
        if throttle_by == "host":
            return ""
        if throttle_by == "address" and not network.proxy_for(url):
            name = min(await network.addresses(host), key=lambda address: (":" in address, address))
        else:
            name = domain_of(host)
        return "" if host in self._set_apart and host != name else SLOT + name

    async def exempt(self, host: str, url: str) -> None:
        """Give a host on the user's own machine no delay, unless the user set one. It can still ask for a rest."""
        chosen = self.worker.joined.shared_settings.chosen
        if host in self._paces or chosen.get("AUTOTHROTTLE_ENABLED") or any(name in chosen for name in _DELAY_SETTINGS):
            return
        for name in {host, await self.slot_of(host, url)} - {"", *self._paces}:
            self._set_pace(name, replace(self._default, min_delay=0.0, start_delay=0.0, target_concurrency=math.inf))
        if self._is_published:
            self.publish()

    def has_default_limit(self, host: str) -> bool:
        """Tell whether `exempt` took a host's delay away, and the user set no limit on its requests in flight."""
        shared = self.worker.joined.shared_settings
        return (
            host in self._paces and host not in shared.slots and shared.chosen.keys().isdisjoint(_CONCURRENCY_SETTINGS)
        )

    def limit_in_flight(self, host: str, count: int) -> None:
        self._set_pace(host, replace(self._paces[host], concurrency=count))
        self.publish()

    def publish(self) -> None:
        """Hand the limits to the frontier."""
        self._is_published = True
        self.worker.frontier.set_limits(self._limits)

    def saw_response(self, visit: Visit, response: Response, latency: float) -> None:
        """Adapt to a response. Raise UrlError if it asks for a longer wait than HOST_WAIT_MAX."""
        status = response.status
        if status not in BUSY_STATUSES:
            visit.adjustment = self._paces.get(visit.entry.host, self._default).after_response(status, latency)
            if status < 400:
                return
        wait, wait_max = self.asked_wait(response), self.worker.config.HOST_WAIT_MAX
        visit.slot_pause = wait if wait is not None and wait <= wait_max else 0.0
        if visit.slot_pause:
            self.note_wait(visit, status, visit.slot_pause)
        if status in BUSY_STATUSES:
            self._back_off(visit, status, wait if wait is not None and wait <= wait_max else None)
        elif wait is not None and wait <= wait_max:
            visit.pause_host(wait)
        if wait is not None and wait > wait_max:
            detail = f"the host asked for a wait of {wait:.0f} s, which is over HOST_WAIT_MAX"
            self.worker.lease_loop.batch.notes.append(Note(visit.entry.host, THROTTLED, detail, min(wait, DAY)))
            visit.pause_host(0.1)
            raise UrlError("throttled", detail, status=status, connected=True)

    def note_wait(self, visit: Visit, status: int, seconds: float) -> None:
        """Let `status` tell a Retry-After from the crawler's own pauses."""
        for name in filter(None, (visit.entry.host, visit.lease.slot)):
            self.worker.lease_loop.batch.notes.append(Note(name, RETRY_AFTER, str(status), seconds))

    @staticmethod
    def asked_wait(response: Response) -> float | None:
        if response.status < 400:
            return None
        asked, date = ((response.headers.get(name) or b"").decode("latin-1") for name in (b"Retry-After", b"Date"))
        return retry_after(asked, date) if asked else None

    def _back_off(self, visit: Visit, status: int, asked: float | None) -> None:
        pace = self._paces.get(visit.entry.host, self._default)
        # A page that gives 503 again is more likely broken than its host is overloaded.
        is_news = status == 429 or not visit.state.attempts
        if is_news and self.worker.health.of(visit).failures < MAX_DOUBLINGS:
            visit.adjustment = pace.after_overload()
        # Spare tries begin again with the shortest pause.
        attempts = visit.state.attempts % (self.worker.config.RETRY_TIMES + 1)
        visit.pause_host(pace.pause_after_overload(attempts) if asked is None else asked)

    def _set_pace(self, host: str, pace: Pace) -> None:
        self._paces[host] = pace
        self._limits.by_host[host] = pace.limits()
