"""Keeping each origin's health in its host's notes, and acting on it."""

import logging
import random
from time import monotonic

from crawlerproj.errors import ErrorKind, UrlError
from crawlerproj.frontier.messages import PREREQUISITE, Entry, Note, Outcome
from crawlerproj.job.entry_state import CHECK, PROBE, ROBOTS
from crawlerproj.policy.delays import Adjustment
from crawlerproj.policy.host_health import MAX_PAUSE_IF_PRESENT, MIN_PAUSE, Failure, Health, Trouble
from crawlerproj.policy.robots import DAY, FAILURE_LIFETIME, RobotsRules
from crawlerproj.urls import origin_of
from crawlerproj.worker.host_cache import THROTTLED
from crawlerproj.worker.lease_loop import LeaseLoop
from crawlerproj.worker.summary_notes import SummaryNotes
from crawlerproj.worker.visit import Visit

logger = logging.getLogger(__name__)

#: Each begins the name of a note, which an origin ends.
HEALTH, PROBED = "health ", "probed "
#: How long a host stays given up.
GIVEN_UP_LIFETIME = 3600.0
#: In place of a generation: the host answered another request while this one was failing.
_ANSWERED_MEANWHILE = -1
#: A page may itself be what brings its server down.
MAX_FRESH_STARTS = 3
#: Of the URLs in a bad run, this share is tried when its turn comes. The others go to the back.
SAMPLED_SHARE = 0.01
_FORGET_DELAY = Adjustment(0.0, 0.0, 0.0, 0.0)


class HealthTracker:
    def __init__(self, lease_loop: LeaseLoop, summary_notes: SummaryNotes, wait_max: float, *, is_survey: bool) -> None:
        self._lease_loop = lease_loop
        self._summary_notes = summary_notes
        self._wait_max = wait_max
        self._is_survey = is_survey

    def of(self, visit: Visit) -> Health:
        notes, name = visit.notes, HEALTH + origin_of(visit.entry.url)
        kept = notes.parsed(name, lambda text: Health.unpack(text, monotonic() + notes.seconds_left(name) - DAY))
        return kept or Health()

    def check(self, visit: Visit) -> None:
        """Raise the error with which the URLs of an origin end, if it is no longer asked."""
        if not (health := self.of(visit)).verdict:
            return
        if health.verdict_level is None or visit.entry.level <= health.verdict_level:
            raise _error_for(health)
        health.answered()
        self._write(visit, health)

    def has_answered(self, visit: Visit) -> bool:
        return self.of(visit).has_answered or _has_robots(visit)

    def count_tries(self, visit: Visit, health: Health) -> None:
        """Take in what has become known since a URL last failed. Tries that it spent on an outage are given back."""
        state = visit.state
        if state.attempts and 0 < state.failed_in <= health.away_in and state.fresh_starts < MAX_FRESH_STARTS:
            state.attempts, state.fresh_starts, state.is_suspect = 0, state.fresh_starts + 1, False
        elif state.attempts and state.failed_in != health.generation:
            state.is_suspect = True

    def put_off(self, visit: Visit, health: Health, *, is_last_try: bool) -> bool:
        """Put a visit back if a probe or another URL has to come before it, and tell whether it was."""
        state, origin = visit.state, origin_of(visit.entry.url)
        if visit.entry.level == PREREQUISITE:
            return False
        is_unclear = is_last_try and state.failed_in == health.generation and not health.is_away
        wait = self._seconds_to_last_try(visit, health) if is_last_try and not health.is_away else 0.0
        if (health.needs_probe or is_unclear) and (url := health.probe_url(origin, is_page_suspect=state.is_suspect)):
            visit.awaits = (PROBED + origin, Entry(url, visit.entry.host, PREREQUISITE, 0, ROBOTS | PROBE))
            visit.give_back()
        elif wait > 0:
            # Behind it may be URLs that have not been tried, and whose answer would end the wait.
            visit.again()
            visit.pause_host(min(wait, MIN_PAUSE))
        elif health.is_like_the_bad(visit.entry.url) and random.random() > SAMPLED_SHARE:
            visit.again()
        return visit.outcome is not Outcome.DONE

    def delay_last_try(self, visit: Visit, health: Health) -> None:
        """For robots.txt, which has the host to itself, and whose first failures are kept in no note."""
        if health.trouble not in (Trouble.TIMEOUT, Trouble.UNREACHABLE):
            visit.pause_host(self._seconds_to_last_try(visit, Health(doubted=1, doubted_since=visit.began)))

    def _seconds_to_last_try(self, visit: Visit, health: Health) -> float:
        is_start = visit.entry.depth == 0 and not (self._is_survey or visit.entry.flags & CHECK)
        return health.last_try_at(self._wait_max, is_start=is_start) - monotonic()

    def answered(self, visit: Visit, *, has_body: bool) -> None:
        entry, health = visit.entry, self.of(visit)
        visit.notes.answered_at = monotonic()
        page = entry.url if has_body and not (entry.flags & ROBOTS or visit.state.request) else ""
        visit.notes.recent_page = page if page and not visit.state.failed_in else visit.notes.recent_page
        if visit.state.attempts and health.cause.startswith("429"):
            # It limits the rate, so the tries that other URLs have spent say nothing of them either.
            health.away_in = health.generation
            self._write(visit, health)
        if health.good_page and not (health.failures or health.urls or health.doubted or health.verdict):
            return
        # A note for each of a survey's hosts, or for each robots.txt, would cost much and tell nothing.
        is_only_page = self._is_survey and visit.lease.position == 0
        if entry.flags & PROBE or (not health.failures and (entry.flags & ROBOTS or is_only_page)):
            return
        if not health.is_cleared_by(visit.began, has_body=has_body):
            health.since = monotonic()
            self._write(visit, health)
        elif health.failures or health.urls or health.doubted or page or not health.has_answered:
            health.good_page, health.doubted = health.good_page or page, 0
            self._note_return(visit, health)
            health.answered()
            self._write(visit, health)

    def failed(self, visit: Visit, trouble: Trouble, cause: str, *, is_known_server: bool = False) -> Health:
        """Take in a failure, and pause the host as need be. Raise UrlError if it is given up."""
        origin, health, state = origin_of(visit.entry.url), self.of(visit), visit.state
        health.has_robots |= _has_robots(visit)
        health.has_answered |= health.has_robots or is_known_server
        was_away, is_probe = health.is_away, bool(visit.entry.flags & PROBE)
        if (recent := visit.notes.recent_page).startswith(origin + "/") and recent != health.good_page:
            health.spare_page = recent
        is_isolated = visit.notes.answered_at > visit.began
        failure = Failure(
            visit.entry.url, trouble, cause, max(visit.began, visit.notes.answered_at), not state.failed_in
        )
        state.failed_in = _ANSWERED_MEANWHILE if is_isolated and trouble is Trouble.TIMEOUT else health.generation
        if not health.verdict:
            health.failed(failure, self._wait_max, is_probe=is_probe)
        if health.verdict or health.is_hopeless(failure, self._wait_max, visit.pause):
            raise self._give_up(visit, health)
        visit.pause_host(health.pause(failure, health.since + self._wait_max - monotonic()))
        health.due = monotonic() + visit.pause
        if health.is_away and not was_away:
            logger.info("%s is away (%s); waiting up to %g s for it", origin, cause, self._wait_max)
        self._write(visit, health)
        return health

    def blame_page(self, visit: Visit, health: Health) -> None:
        health.blame_page()
        self._write(visit, health)

    def is_isolated(self, visit: Visit) -> bool:
        """Tell whether the host answered another request while this one waited in vain."""
        return visit.state.failed_in == _ANSWERED_MEANWHILE

    def end_probe(self, visit: Visit) -> None:
        """Let the host's URLs go on, however the probe ended."""
        health = self.of(visit)
        if not (visit.state.failed_in or health.verdict):
            self._note_return(visit, health)
            health.answered_probe()
            self._write(visit, health)
        self._lease_loop.batch.notes.append(
            Note(visit.entry.host, PROBED + origin_of(visit.entry.url), "", FAILURE_LIFETIME)
        )

    def close(self, visit: Visit, health: Health, verdict: ErrorKind) -> None:
        """Have the origin's other URLs end at once."""
        health.verdict = verdict
        self._write(visit, health)
        self._end_pauses(visit)

    def _write(self, visit: Visit, health: Health) -> None:
        if visit.entry.flags & ROBOTS and not health.has_answered:
            return  # What comes of a host's first robots.txt is kept with its rules.
        lifetime = (
            DAY if not health.verdict else GIVEN_UP_LIFETIME if health.verdict == "given_up" else FAILURE_LIFETIME
        )
        name = HEALTH + origin_of(visit.entry.url)
        self._lease_loop.write_note(visit.notes, Note(visit.entry.host, name, health.pack(monotonic()), lifetime))

    def _give_up(self, visit: Visit, health: Health) -> UrlError:
        if health.verdict:
            self._end_pauses(visit)
        else:
            health.cause = f"no good answer for {monotonic() - health.since:.0f} s; the last was: {health.cause}"
            health.verdict_level = visit.entry.level if health.good_page and not health.is_away else None
            self.close(visit, health, "given_up")
            self._summary_notes.add("given_up", origin_of(visit.entry.url), health.cause)
        return _error_for(health)

    def _end_pauses(self, visit: Visit) -> None:
        """URLs that end with no request need not wait. A Retry-After must still keep the host's other origins out."""
        if visit.pause > MAX_PAUSE_IF_PRESENT:
            self._lease_loop.batch.notes.append(
                Note(visit.entry.host, THROTTLED, "the host asked for a wait", visit.pause)
            )
            visit.pause = visit.slot_pause = 0.0
        visit.adjustment = _FORGET_DELAY

    def _note_return(self, visit: Visit, health: Health) -> None:
        if health.is_away:
            logger.info("%s is back after %.1f s", origin_of(visit.entry.url), monotonic() - health.since)


def _has_robots(visit: Visit) -> bool:
    rules = visit.notes.parsed(origin_of(visit.entry.url), RobotsRules.unpack)
    return rules is not None and not rules.error


def _error_for(health: Health) -> UrlError:
    assert health.verdict is not None
    is_given_up = health.verdict == "given_up"
    detail = f"its host was given up: {health.cause}" if is_given_up else health.cause
    return UrlError(health.verdict, detail, connected=is_given_up)
