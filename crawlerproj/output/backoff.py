"""Waiting for a destination that is unavailable, and saying so without flooding the log."""

import asyncio
import logging
import random
import time

logger = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 3.0
REMINDER_SECONDS = 30.0


class Backoff:
    def __init__(self, destination: str) -> None:
        self._destination = destination
        self._since: float | None = None
        self._warned_at = 0.0
        self._pause = FIRST_PAUSE

    def warn(self, reason: str) -> None:
        now = time.monotonic()
        if self._since is None:
            self._since = now
        elif now - self._warned_at < REMINDER_SECONDS:
            return
        self._warned_at = now
        logger.warning("Waiting for %s: %s", self._destination, reason)

    async def wait(self, reason: str) -> None:
        """Warn of the reason, and pause for longer each time. Jitter keeps many workers from returning at once."""
        self.warn(reason)
        await asyncio.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(LONGEST_PAUSE, self._pause * 2)

    def reset(self) -> None:
        if self._since is not None and (seconds := time.monotonic() - self._since) >= 1:
            logger.warning("%s is back after %.0f s", self._destination, seconds)
        self._since, self._pause = None, FIRST_PAUSE
