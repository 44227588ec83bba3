"""How long to leave a host alone: the arithmetic of delays, back-off and Retry-After."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

#: The statuses by which a server says that it is overloaded.
BUSY_STATUSES = frozenset({429, 503})
#: The least delay after a sign of overload. Doubling a delay near zero would change nothing.
FIRST_BACKOFF = 1.0
_SECONDS = re.compile(r"(\d{1,12})\d*(\.\d+)?", re.ASCII)


class Adjustment(NamedTuple):
    """A change to a host's delay: `min(high, max(low, delay * scale + offset))`.

    A formula and not a value, so that changes from several workers add up instead of overwriting each other.
    """

    scale: float
    offset: float
    low: float
    high: float


class HostLimits(NamedTuple):
    #: The gap between requests is never less than this, whatever the adjustments.
    min_delay: float
    #: The delay before any adjustment.
    start_delay: float
    concurrency: int


@dataclass(frozen=True)
class Pace:
    """The rules for one host's delay."""

    min_delay: float
    start_delay: float
    max_delay: float
    concurrency: int
    adaptive: bool
    #: How many requests to keep in flight on average. Infinity: latency has no say.
    target_concurrency: float

    def limits(self) -> HostLimits:
        start = max(self.min_delay, self.start_delay) if self.adaptive else self.min_delay
        return HostLimits(self.min_delay, start, self.concurrency)

    def after_response(self, status: int, latency: float) -> Adjustment | None:
        """Follow latency as AutoThrottle does: up at once, and down by half the distance."""
        if not self.adaptive:
            return None
        target = latency / self.target_concurrency
        low, high = max(self.min_delay, target), max(self.min_delay, self.max_delay)
        if status >= 400 and status not in (404, 410):
            # Refusals and failures come quickly, which is no reason to ask faster.
            return Adjustment(1.0, 0.0, low, high)
        return Adjustment(0.5, target / 2, low, high)

    def after_overload(self) -> Adjustment | None:
        if not self.adaptive:
            return None
        return Adjustment(2.0, 0.0, max(FIRST_BACKOFF, 2 * self.min_delay), max(self.min_delay, self.max_delay))

    def pause_after_overload(self, attempts: int) -> float:
        """Return the pause before a retry, which holds even where the delay is fixed."""
        return min(self.max_delay, FIRST_BACKOFF * 2.0 ** min(attempts, 16))


def retry_after(value: str, date: str | None = None) -> float | None:
    """Return the seconds that a Retry-After header asks for, or None if it makes no sense.

    A date is measured from the response's own `date`, so that the server's clock may be wrong.
    """
    if seconds := _SECONDS.fullmatch(value.strip()):
        return float(seconds[1] + (seconds[2] or ""))
    if (until := _http_date(value)) is None:
        return None
    now = (_http_date(date) if date else None) or datetime.now(UTC)
    return max(0.0, (until - now).total_seconds())


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError, IndexError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
