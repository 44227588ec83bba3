"""One lease, from the moment that it is granted until its result is known."""

from time import monotonic
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import Request
from scrapy.exceptions import IgnoreRequest

from crawlerproj.errors import UrlError
from crawlerproj.frontier.messages import Entry, Lease, Outcome, Result
from crawlerproj.job.entry_state import CHECK, SITEMAP, EntryState
from crawlerproj.policy.changes import change_between
from crawlerproj.policy.delays import Adjustment
from crawlerproj.records import Record, new_record
from crawlerproj.worker.host_cache import HostNotes

#: Added to the tally of an error that came after the server had begun to answer.
ANSWERED = ":answered"
#: The tally of a response that broke off, and was used all the same.
TRUNCATED = "truncated"
#: The key in `Request.meta`, once the download is over, for its visit. A request that a spider makes has its parent's.
VISIT = "_visit"
#: The key, in a request of the browser, for the visit of its page.
PAGE_VISIT = "_page_visit"


class VisitHandled(IgnoreRequest):
    """A component has decided what becomes of the visit, and the spider has nothing to add."""


class Visit:
    """What the components decide about a lease. Unless one of them says otherwise, it ends as done."""

    def __init__(self, lease: Lease, notes: HostNotes, epoch: int) -> None:
        self.lease = lease
        self.entry = lease.entry
        self.state = EntryState.unpack(lease.entry.extra)
        self.notes = notes
        self.epoch = epoch
        #: The Scrapy request that stands for it.
        self.request: Request | None = None
        #: The spider's own request, where that could not be stored. The visit then has no real lease.
        self.unstored: Request | None = None
        #: Whether it reached the network, and whether the request then went out.
        self.attempted = self.sent = False
        #: Whether it still counts against its host's limits, and so may make its request.
        self.has_turn = True
        self.began = monotonic()
        self.outcome = Outcome.DONE
        self.is_changed = False
        self.adjustment: Adjustment | None = None
        self.pause = self.slot_pause = 0.0
        self.awaits: tuple[str, Entry] | None = None
        self.slot: str | None = None
        self.tally = ""
        #: The name of the exception that the spider's code raised for it.
        self.raised = ""
        #: What middlewares add to its record.
        self.fields: dict[str, Any] | None = None
        #: The body as it was sent, where the response has the browser's DOM in its place.
        self.source: bytes | None = None
        #: With `since`: the earlier crawl's record of the URL, which is empty if it had none.
        self.earlier: dict[str, Any] | None = None
        #: Whether a 304 means that the earlier record still holds.
        self.is_conditional = False

    @classmethod
    def without_lease(cls, entry: Entry) -> "Visit":
        return cls(Lease("", entry, 0, has_delay=False, position=0), HostNotes(), 0)

    def again(self, *, at_front: bool = False) -> None:
        """Have it queued once more, with its state as it is now."""
        self.outcome, self.is_changed = Outcome.RETURNED if at_front else Outcome.AGAIN, True

    def keep(self, failure: Record) -> None:
        """Have it kept with the record of its failure, so that it can be retried."""
        self.outcome, self.is_changed = Outcome.FAILED, True
        self.count(failure)

    @property
    def is_ending(self) -> bool:
        return self.outcome is Outcome.DONE or self.outcome is Outcome.FAILED

    def release(self) -> Result:
        """Return the result that ends its turn, and keeps its lease."""
        result = self.result()._replace(outcome=Outcome.RELEASED, extra="", tally="", awaits=None)
        self.has_turn, self.adjustment, self.pause, self.slot_pause = False, None, 0.0, 0.0
        return result

    def pause_host(self, seconds: float) -> None:
        self.pause = max(self.pause, seconds)
        self.notes.quiet_until = max(self.notes.quiet_until, monotonic() + seconds)

    def give_back(self, pause: float = 0.0) -> None:
        """Have it put back as it came."""
        self.outcome = Outcome.RETURNED
        self.pause = max(self.pause, pause)

    def record(self, status: int | None, *, check: bool) -> Record:
        entry = self.entry
        record = new_record(entry.url, entry.depth, entry.referrer, status)
        if entry.flags & SITEMAP:
            record["role"] = "sitemap"
        elif check:
            record["role"] = "checked" if entry.flags & CHECK else "page"
        if self.fields:
            record.update(self.fields)  # type: ignore[typeddict-item]
        return record

    def failure(self, error: UrlError, *, check: bool) -> Record:
        record = self.record(error.status, check=check)
        record["error"], record["error_detail"] = error.kind, error.detail
        if error.proxy:
            record["proxy"] = error.proxy
        self.compare(record)
        return record

    def compare(self, record: Record) -> None:
        if self.earlier is not None:
            record["change"] = change_between(self.earlier, record)

    def count(self, record: Record) -> None:
        """Have the crawl's counters take in how it ended."""
        outcome = record["error"] or (TRUNCATED if "truncated" in record else "ok")
        self.tally = outcome + ("" if record["status"] is None else ANSWERED)
        self.state.failure = record if record["error"] else None

    def result(self) -> Result:
        extra = self.state.pack() if self.is_changed else ""
        tally = self.tally if self.is_ending else ""
        return Result(
            self.lease,
            self.outcome,
            self.sent,
            self.adjustment,
            self.pause,
            extra,
            tally,
            self.awaits,
            self.slot,
            self.slot_pause,
        )


def is_record(item: object) -> bool:
    """Tell a visit's record from an item of a subclass's own."""
    return is_item(item) and "fetched_at" in ItemAdapter(item)
