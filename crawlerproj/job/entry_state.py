"""What a frontier entry means to a worker: its flags, and the state in its `extra`."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import orjson

from crawlerproj.errors import reading_state
from crawlerproj.records import Record

# Plain integers: testing an IntFlag costs twenty times as much, and each URL is tested a dozen times.
#: A start, or where one redirects: the scope moves with it.
START = 1
#: Given with no scheme, so http is tried if https cannot connect.
BARE = 2
#: Fetched only to see that it is there.
CHECK = 4
SITEMAP = 8
IMAGE = 16
#: The URL is text that no browser could request.
INVALID = 32
#: Outside the scope: nothing that it points at is taken up.
OUTSIDE = 64
ROBOTS = 128
#: With ROBOTS, as a prerequisite that gives no record: it only asks whether the host still answers.
PROBE = 256
#: Embedded, or linked from a page that says nofollow, so it is not followed wherever it leads.
NOFOLLOW = 512

#: The host of all INVALID entries, whichever site they come from, so that each text has one record.
NO_HOST = "invalid"


class Hop(NamedTuple):
    """A redirect whose record is held back, since the chain may come back to it with a cookie."""

    record: Record
    flags: int
    level: int
    #: The number of hops before its latest visit.
    place: int
    visits: int


@dataclass(slots=True)
class EntryState:
    """What travels with an entry from one worker to the next. Most entries have none."""

    attempts: int = 0
    #: The generation of its host's health in which it last failed, or 0.
    failed_in: int = 0
    #: Whether its host has answered well since it first failed.
    is_suspect: bool = False
    #: How often its tries were given back.
    fresh_starts: int = 0
    #: Tries that met a dead kept-alive connection, and so are not attempts.
    stale: int = 0
    #: The folder that bounds a `path` scope.
    root: str = ""
    hops: int = 0
    chain: list[Hop] = field(default_factory=list)
    #: The number of hops up to the latest that set a cookie.
    cookie_hops: int = 0
    #: For a redirect that ran into another chain: its target, which may be a cookie gate, and the cookies it had.
    gate: str = ""
    cookies_sent: list[str] = field(default_factory=list)
    #: For the http form of a bare domain: the record of the https form.
    first_try: Record | None = None
    #: For robots.txt: the origins whose rules it gives.
    origins: list[str] = field(default_factory=list)
    #: For a sitemap: the start whose scope holds for it, and how many indexes led here.
    start: str = ""
    nesting: int = 0
    #: For an image: where the search for its position stands.
    image: dict[str, Any] | None = None
    #: A spider's own request, in JSON values.
    request: dict[str, Any] | None = None
    #: For a further try or a redirect of a request that had been begun before.
    is_repeat: bool = False
    #: The names in its `meta` and `cb_kwargs` of objects that another request has too.
    shared: list[str] = field(default_factory=list)
    #: For an entry that is kept as failed: its record.
    failure: Record | None = None

    def pack(self) -> str:
        values = {name: value for name in _NAMES if (value := getattr(self, name))}
        return orjson.dumps(values, default=tuple).decode() if values else ""

    @classmethod
    def unpack(cls, extra: str) -> "EntryState":
        if not extra:
            return cls()
        with reading_state("a queued URL"):
            state = cls(**orjson.loads(extra))
            state.chain = [Hop(*hop) for hop in state.chain]
        return state


_NAMES = [item.name for item in fields(EntryState)]
