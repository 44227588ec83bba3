"""One lease, from the moment that it is granted until its result is known."""

from typing import Any

from crawlerproj.errors import UrlError
from crawlerproj.frontier.model import Adjustment, Entry, Lease, Outcome, Result
from crawlerproj.records import Record, new_record
from crawlerproj.tasks import CHECK, SITEMAP, Baggage
from crawlerproj.worker.notebook import HostNotes

#: Added to the tally of an error that came after the server had begun to answer.
ANSWERED = ":answered"


class Visit:
    """What the components decide about a lease. Unless one of them says otherwise, it ends as done."""

    __slots__ = (
        "adjustment",
        "attempted",
        "awaits",
        "baggage",
        "entry",
        "epoch",
        "fields",
        "lease",
        "notes",
        "outcome",
        "pause",
        "request",
        "sent",
        "tally",
    )

    def __init__(self, lease: Lease, notes: HostNotes, epoch: int) -> None:
        self.lease = lease
        self.entry = lease.entry
        self.baggage = Baggage.unpack(lease.entry.extra)
        self.notes = notes
        self.epoch = epoch
        #: The Scrapy request that stands for it.
        self.request: object = None
        #: Whether it reached the network, and whether the request then went out.
        self.attempted = self.sent = False
        self.outcome = Outcome.DONE
        self.adjustment: Adjustment | None = None
        self.pause = 0.0
        self.awaits: tuple[str, Entry] | None = None
        self.tally = ""
        #: What middlewares add to its record.
        self.fields: dict[str, Any] | None = None

    def again(self) -> None:
        """Have it queued once more, with its baggage as it is now."""
        self.outcome = Outcome.AGAIN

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
        return record

    def count(self, record: Record) -> None:
        """Have the crawl's counters take in how it ended."""
        self.tally = (record["error"] or "ok") + ("" if record["status"] is None else ANSWERED)

    def result(self) -> Result:
        extra = self.baggage.pack() if self.outcome is Outcome.AGAIN else ""
        tally = self.tally if self.outcome is Outcome.DONE else ""
        return Result(self.lease, self.outcome, self.sent, self.adjustment, self.pause, extra, tally, self.awaits)
