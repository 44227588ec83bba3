"""Outages of what every request depends on: the name server, the network or a proxy. No host is blamed for one."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from time import monotonic

from crawlerproj.errors import OutageError

logger = logging.getLogger(__name__)

#: What has not worked once in this run is more likely set wrong than down, and is waited for this long at most.
FIRST_WAIT_MAX = 30.0
FIRST_CHECK, CHECK_INTERVAL = 0.1, 0.5

#: Tells whether the service works now, by a request that does not depend on the host that failed.
Probe = Callable[[], Awaitable[bool]]


class Outage:
    """Watches one service. All requests that it may have failed share one series of probes."""

    def __init__(self, service: str, advice: str) -> None:
        self.service = service
        self._advice = advice
        self.has_worked = False
        self._worked_at = -math.inf
        #: When it was found to be down, while it is.
        self.since: float | None = None
        self._last_down = -math.inf
        self._watching: asyncio.Task[bool] | None = None

    def saw_it_work(self) -> None:
        self.has_worked, self._worked_at = True, monotonic()

    def watch(self, probe: Probe, wait_max: float) -> asyncio.Task[bool]:
        """Probe until it works, unless that is under way. The task gives False if the wait ran out."""
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch(probe, wait_max))
        return self._watching

    async def explains(self, began: float, probe: Probe, wait_max: float) -> bool:
        """Tell, once the service works, whether it was down at some time since a failed attempt began."""
        if not await asyncio.shield(self.watch(probe, wait_max)):
            raise OutageError(f"{self.service} has been down for {monotonic() - began:.0f} s; {self._advice}")
        return self._last_down >= began

    def close(self) -> None:
        if self._watching:
            self._watching.cancel()

    async def _watch(self, probe: Probe, wait_max: float) -> bool:
        began = monotonic()
        wait_max = wait_max if self.has_worked else min(wait_max, FIRST_WAIT_MAX)
        # In a busy crawl another request soon shows that it works, which spares some host a probe.
        await asyncio.sleep(FIRST_CHECK)
        while self._worked_at < max(began, self._last_down) and not await probe():
            self._last_down = monotonic()
            if self.since is None:
                self.since = began
                logger.warning("Waiting up to %g s for %s, which is down", wait_max, self.service)
            if self._last_down - self.since >= wait_max:
                return False
            await asyncio.sleep(CHECK_INTERVAL)
        if self.since is not None:
            logger.warning("Going on: %s is back after %.1f s", self.service, monotonic() - self.since)
            self.since, self._last_down = None, monotonic()
        return True
