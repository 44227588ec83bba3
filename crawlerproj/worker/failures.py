"""The failures that a crawl keeps, and what it must forget for `retry` to ask again."""

from crawlerproj.frontier.messages import PREREQUISITE, Entry, Note, Outcome
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.entry_state import BARE, EntryState
from crawlerproj.policy.host_health import Health
from crawlerproj.policy.robots import DAY, RobotsRules
from crawlerproj.records import Record, new_record
from crawlerproj.urls import origin_of
from crawlerproj.worker.health_tracker import HEALTH
from crawlerproj.worker.host_cache import WITHDRAWN
from crawlerproj.worker.summary_notes import erased
from crawlerproj.worker.visit import Visit

#: `robots` is kept only where robots.txt itself failed.
_MAY_PASS = ("blocked", "dns_failed", "failed", "given_up", "protocol", "refused", "robots", "throttled", "timeout")
#: Someone has to mend these, so they are retried only by name.
_MAY_BE_MENDED = ("dns_not_found", "tls")


def may_pass(failure: Record) -> bool:
    status = failure["status"] or 0
    return failure["error"] in _MAY_PASS or status in (408, 429) or status >= 500


def keep_if_retriable(visit: Visit) -> None:
    """Have a failed visit of `links` kept, with its tries unspent and without the records that it has written."""
    old, entry = visit.state, visit.entry
    if not (record := old.failure) or visit.outcome is not Outcome.DONE or entry.level == PREREQUISITE:
        return
    if not (may_pass(record) or record["error"] in _MAY_BE_MENDED):
        return
    if record["error"] == "robots":
        rules = visit.notes.parsed(origin_of(entry.url), RobotsRules.unpack)
        if rules and not rules.error:
            return
    failure = new_record(record["url"], entry.depth, None, record["status"])
    failure["error"], failure["error_detail"] = record["error"], record["error_detail"]
    visit.state = EntryState(
        root=old.root, hops=old.hops, first_try=old.first_try, start=old.start, nesting=old.nesting, request=old.request
    )
    visit.keep(failure)


def retried_over_https(visit: Visit) -> Entry | None:
    """Where neither form of a bare domain could connect, its record is that of https, so a retry begins there."""
    failure, entry = visit.state.failure, visit.entry
    if not (visit.state.first_try and failure and failure["url"] != entry.url):
        return None
    return entry._replace(url=failure["url"], flags=entry.flags | BARE, extra=EntryState(root=visit.state.root).pack())


async def withdrawals(frontier: Frontier, host: str) -> list[Note]:
    """Return notes in place of those by which a host's URLs would fail again unasked. A Retry-After stays."""
    notes = []
    for note in (await frontier.notes(host, 0))[1]:
        if note.value == WITHDRAWN:
            continue
        if note.name.startswith(HEALTH) and Health.unpack(note.value, 0.0).verdict:
            notes += [Note(host, note.name, WITHDRAWN, DAY), erased("given_up", note.name.removeprefix(HEALTH))]
        elif note.name.startswith(("http://", "https://")) and RobotsRules.unpack(note.value).error:
            notes += [Note(host, note.name, WITHDRAWN, DAY), erased("bad_robots", note.name)]
    return notes
