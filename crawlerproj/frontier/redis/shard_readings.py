"""What holds for the whole crawl, judged from shards that cannot be read at one instant.

One reading of each shard proves nothing: between two of them a worker can add links to the shard that was read and
finish their page in the shard that was not. So each shard notes when it last went back on its progress, by gaining
work when it had none, a lower level or a load. If two rounds of readings show the same notes, all that the first
round said was true at once, at the moment between the rounds.
"""

from typing import Any, Literal, NamedTuple

from crawlerproj.frontier.messages import LAST


class ShardReading(NamedTuple):
    """One reading of one shard, as lua/shard.lua gives it."""

    revived: str
    pending: int
    #: Leases, and entries that an open load does not hold back.
    active: int
    #: The lowest level that is queued or leased, under the barrier "crawl".
    low: int
    # Only the first shard keeps loads.
    loading: bool
    loaded: bool
    abandoned: list[str] | Literal[False]


class ShardReadings:
    """One reading of each shard."""

    def __init__(self, replies: list[dict[str, Any]]) -> None:
        readings = [ShardReading(*reply["progress"]) for reply in replies]
        home = readings[0]
        self._revivals = [reading.revived for reading in readings]
        self.loading = home.loading
        self.idle = not any(reading.pending for reading in readings)
        self.is_empty = self.idle and not any(reading.active for reading in readings)
        self.finished = home.loaded and not home.loading and self.idle
        self.low = min(LAST, *(reading.low for reading in readings))
        self.abandoned = [] if any(reading.active for reading in readings) else sorted(home.abandoned or [])

    def is_confirmed_by(self, later: "ShardReadings") -> bool:
        return self._revivals == later._revivals
