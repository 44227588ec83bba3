"""A plain spider's request, from the scheduler until all that came of it is safe."""

from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field

from scrapy import Request

from crawlerproj.errors import ErrorKind
from crawlerproj.records import Record, new_record
from crawlerproj.worker.visit import Visit


@dataclass(eq=False)
class Root:
    """What a crash would repeat: a leased request or `start()`, with the unstored requests that descend from it."""

    #: Whether it has been begun before, so that the seen set may hold keys of requests that were lost.
    is_repeat: bool
    on_done: Callable[["Root"], None]
    visit: Visit | None = None
    #: How much of it is unfinished.
    pending: int = 1
    #: The keys of its unstored requests.
    keys: set[str] = field(default_factory=set)

    def finish_one(self) -> None:
        self.pending -= 1
        if not self.pending:
            self.on_done(self)


@dataclass(eq=False)
class Work:
    #: Its name in the seen set.
    key: str
    root: Root
    request: Request | None = None
    #: Its lease, if it was stored.
    visit: Visit | None = None
    referrer: str | None = None
    #: How many of its `dont_filter` requests have had each fingerprint.
    places: Counter[str] = field(default_factory=Counter)
    #: By id: the objects that its requests carry, each with the key of the first that does.
    carried: dict[int, tuple[object, str]] = field(default_factory=dict)
    #: Tells whether it has changed its copy of an object that other requests have too.
    has_changed_copy: Callable[[], bool] | None = None
    #: For a `start()`: whether every process runs it, and how many downloads it has made itself.
    is_for_all: bool = False
    downloads: int = 0
    #: The request that a downloader middleware gave in its place.
    replacement: Request | None = None
    #: Whether its response passed the spider middlewares.
    is_accepted: bool = False
    #: Whether it ended in a failure that the spider has not dealt with.
    has_failed: bool = False
    is_dropped: bool = False
    is_over: bool = False
    record: Record = field(init=False)

    def __post_init__(self) -> None:
        url, depth = (self.request.url, self.request.meta.get("depth", 0)) if self.request else ("", 0)
        self.record = new_record(url, depth, self.referrer)

    def fail(self, kind: ErrorKind, detail: str) -> None:
        if not self.has_failed:
            self.has_failed, self.record["error"], self.record["error_detail"] = True, kind, detail


#: The work whose download, callback or pipeline is running. Scrapy's tasks inherit it from the download's.
CURRENT: ContextVar[Work | None] = ContextVar("work", default=None)


def current_work() -> Work | None:
    """Timers and tasks inherit it too, and may outlive it."""
    work = CURRENT.get()
    return None if work is None or work.is_over else work


def described(error: BaseException) -> str:
    """Return an exception as text that any output can hold."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")[:1000].encode(errors="backslashreplace").decode()
