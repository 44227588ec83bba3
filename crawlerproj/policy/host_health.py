"""Whether a failure is its page's or its host's, how long to wait for the host, and when to give it up.

A host that takes no connection is away. Any other failure could be the page's own, so before a page is blamed the host
must have answered something else. Where there is nothing else to ask for, a probe asks for what it has answered before.
A cache can answer that while the application is down, so the page's last try also waits some seconds.
"""

from dataclasses import asdict, dataclass
from enum import StrEnum
from os.path import commonprefix
from typing import NamedTuple, Self

import orjson

from crawlerproj.errors import ErrorKind, UrlError
from crawlerproj.policy.delays import BUSY_STATUSES

#: This many different URLs that fail in a row are no coincidence.
MANY_URLS = 4
#: A pause is this share of the time that the host has been failing, so that pauses grow.
PAUSE_SHARE = 0.6
MIN_PAUSE, MAX_PAUSE, MAX_PAUSE_IF_PRESENT = 1.0, 30.0, 6.0
#: Before the next connection, after none could be made. No request went out, so the host's delay gives no pause.
RECONNECT_PAUSE = 0.5
#: How long a last try waits while nothing new is answered: for each URL that has failed, for one on which a whole site
#: hangs, and at most.
PATIENCE, START_PATIENCE, MAX_PATIENCE = 4.0, 15.0, 30.0
#: On a host that has been away, a last try may meet the start of the next outage. It is repeated this often.
SPARE_TRIES = 2
_TIMES = ("since", "latest", "due", "doubted_since")
_GATEWAY_STATUSES = frozenset({502, 504, *range(520, 531)})


class Trouble(StrEnum):
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    BUSY = "busy"
    #: A reset, a reply that is no HTTP, or a gateway's word that the server behind it is gone.
    BROKEN = "broken"
    CUT_SHORT = "cut short"
    SERVER_ERROR = "server error"


class Failure(NamedTuple):
    url: str
    trouble: Trouble
    cause: str
    #: When the request began.
    began: float
    #: Whether its URL had not failed before.
    is_first: bool


def trouble_of_status(status: int) -> Trouble | None:
    if status in BUSY_STATUSES:
        return Trouble.BUSY
    if status in _GATEWAY_STATUSES:
        return Trouble.BROKEN
    return Trouble.SERVER_ERROR if status in (408, 500) else None


def trouble_of_error(error: UrlError) -> Trouble | None:
    if error.kind not in ("dns_failed", "dns_not_found", "protocol", "refused", "timeout", "tls"):
        return None
    if not error.connected:
        return Trouble.UNREACHABLE
    if error.kind == "timeout":
        return Trouble.TIMEOUT
    return Trouble.BROKEN if error.status is None else Trouble.CUT_SHORT


@dataclass(slots=True)
class Health:
    """What all workers know of one origin. Times are those of this process's monotonic clock."""

    has_answered: bool = False
    #: What a probe can ask for: its robots.txt, a page that it sent whole, and another in case that one goes bad.
    has_robots: bool = False
    good_page: str = ""
    spare_page: str = ""
    #: Rises with each good answer that follows a failure, so a URL can tell whether one has come since it failed.
    generation: int = 1
    #: The generation in which it was last away.
    away_in: int = 0
    #: Whether it has been away since a page of it was last found to be bad.
    is_unsteady: bool = False
    #: How many URLs have begun to fail since it last answered anything but a probe, and when the first did.
    doubted: int = 0
    doubted_since: float = 0.0
    #: How often such a URL has failed its last try too. Each time halves the next wait.
    vain_waits: int = 0

    #: The failures since the last good answer: how many, on how many URLs, when the first and the latest began.
    failures: int = 0
    urls: int = 0
    since: float = 0.0
    latest: float = 0.0
    #: When its pause ends. If the next request comes much later, the time between is not held against it.
    due: float = 0.0
    #: What their URLs have in common.
    prefix: str = ""
    trouble: str = ""
    cause: str = ""
    #: It has answered before, and now fails whatever is asked. Its URLs' tries are not spent.
    is_away: bool = False
    needs_probe: bool = False
    #: The error with which its URLs end, unasked. If it still answers the probe, that holds only up to a level.
    verdict: ErrorKind | None = None
    verdict_level: int | None = None

    @classmethod
    def unpack(cls, text: str, written_at: float) -> Self:
        stored = orjson.loads(text)
        return cls(**stored | {name: stored[name] + written_at for name in _TIMES})

    def pack(self, now: float) -> str:
        # Workers share no clock, but each can tell how old a note is.
        return orjson.dumps(asdict(self) | {name: getattr(self, name) - now for name in _TIMES}).decode()

    @property
    def is_widespread(self) -> bool:
        return self.urls >= MANY_URLS

    @property
    def spare_tries(self) -> int:
        """A timeout gets none, since it costs too long, nor does a 500, which is as a rule the page's own."""
        return SPARE_TRIES * (self.is_unsteady and self.trouble not in (Trouble.TIMEOUT, Trouble.SERVER_ERROR))

    def is_like_the_bad(self, url: str) -> bool:
        """Tell whether a URL lies among many that have just failed. The rest of the queue may be good."""
        is_run = self.is_widespread and not self.is_away and self.trouble != Trouble.CUT_SHORT
        return is_run and url.startswith(self.prefix)

    def probe_url(self, origin: str, *, is_page_suspect: bool) -> str | None:
        """robots.txt is no page of the crawl, but it can outlive the application. It will do where doubt is small."""
        is_lone_error = self.urls == 1 and self.trouble == Trouble.SERVER_ERROR
        is_enough = (is_page_suspect or is_lone_error) and not (self.is_away or self.is_widespread)
        if self.has_robots and (is_enough or not self.good_page):
            return f"{origin}/robots.txt"
        return self.good_page or None

    def is_cleared_by(self, began: float, *, has_body: bool) -> bool:
        """Tell whether a good answer shows that the trouble is over. One from before it began does not."""
        return not self.failures or (began > self.latest and (has_body or self.trouble != Trouble.CUT_SHORT))

    def answered(self) -> None:
        self.has_answered, self.verdict = True, None
        self.failures = self.urls = 0
        self.is_away = self.needs_probe = False
        self.generation += 1

    def answered_probe(self) -> None:
        """The host is there. The clock runs on if so many of its URLs fail that waiting for each would take hours."""
        if self.is_away or (self.good_page and self.trouble == Trouble.SERVER_ERROR):
            self.answered()
        else:
            self.needs_probe = False
            self.generation += 1

    def blame_page(self) -> None:
        """A URL has had its tries. Nothing may be asked for long now, and that time is not held against the host."""
        self.vain_waits, self.doubted = self.vain_waits + bool(self.doubted), 0
        self.is_unsteady = False
        if not self.is_widespread:
            self.failures = 0

    def failed(self, failure: Failure, wait_max: float, *, is_probe: bool) -> None:
        idle = max(0.0, failure.began - self.due - wait_max / 8)
        self.since = self.since + idle if self.failures else failure.began
        self.failures += 1
        if is_probe and self.spare_page:
            self.good_page, self.spare_page = self.spare_page, self.good_page
        elif failure.is_first and not is_probe and failure.trouble is not Trouble.UNREACHABLE:
            self.doubted_since = self.doubted_since if self.doubted else failure.began
            self.doubted += 1
        self.trouble, self.cause, self.latest = failure.trouble, failure.cause, failure.began
        if is_probe or failure.trouble is Trouble.UNREACHABLE:
            self.is_away, self.needs_probe = self.has_answered, False
            self.away_in, self.is_unsteady = self.generation * self.is_away, self.is_away
        else:
            if failure.is_first:
                self.prefix = commonprefix([self.prefix, failure.url]) if self.urls else failure.url  # noqa: RUF071
                self.urls += 1
            self.needs_probe |= self.is_away or (failure.is_first and self.urls == MANY_URLS)

    def is_hopeless(self, failure: Failure, wait_max: float, asked: float) -> bool:
        """Tell whether to give the host up. `asked` is the pause that it wants before the next request."""
        failing_for = failure.began - self.since
        if failing_for < wait_max and failing_for + asked < 1.5 * wait_max:
            return False
        if self.is_away or failure.trouble is Trouble.CUT_SHORT:
            return self.is_away
        return self.urls >= 2 * MANY_URLS and failure.is_first if self.good_page else self.urls > 1

    def pause(self, failure: Failure, seconds_left: float) -> float:
        """Return the seconds for which the host is left alone. `seconds_left` is the time until it is given up."""
        grown = max(MIN_PAUSE, PAUSE_SHARE * (failure.began - self.since))
        longest = min(MAX_PAUSE, max(seconds_left, MIN_PAUSE))
        if self.is_away:
            return min(grown, longest)
        if failure.trouble is Trouble.UNREACHABLE:
            return RECONNECT_PAUSE
        if self.is_widespread:
            is_suspect = failure.trouble is Trouble.TIMEOUT if self.good_page else failure.trouble != Trouble.CUT_SHORT
            is_overloaded = failure.trouble is Trouble.BUSY or (is_suspect and failure.is_first)
            return min(grown, MAX_PAUSE_IF_PRESENT if self.good_page else longest) if is_overloaded else 0.0
        return 0.0

    def last_try_at(self, wait_max: float, *, is_start: bool) -> float:
        """Return when a URL may have its last try, unless the host answers another before then."""
        patience = min(max(PATIENCE * self.doubted, START_PATIENCE * is_start), MAX_PATIENCE, wait_max / 2)
        return self.doubted_since + patience * 0.5**self.vain_waits if self.doubted else 0.0
