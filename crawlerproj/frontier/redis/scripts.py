"""The Lua scripts, each put together from the files in lua/ since Redis has no `require`."""

import hashlib
from functools import cached_property
from importlib.resources import files

from crawlerproj.frontier import messages
from crawlerproj.frontier.redis import wire
from crawlerproj.frontier.redis.keys import SHARD_KEYS

_CONSTANTS = {
    **{
        name: getattr(messages, name)
        for name in (
            "CUT",
            "PREREQUISITE",
            "LAST",
            "MARGIN",
            "NO_GAP",
            "NOTE_SECONDS_MAX",
            "RATE_SECONDS",
            "SLOT",
            "LOCK",
        )
    },
    **{name: getattr(wire, name) for name in ("FORCED", "PINNED", "SUPERSEDED", "REQUEUED")},
}
_DECLARATIONS = f"""
local {", ".join(_CONSTANTS)} = {", ".join(map(repr, _CONSTANTS.values()))}
local {", ".join(SHARD_KEYS).upper()} = unpack(KEYS)"""


class Script:
    def __init__(self, *parts: str, flags: str = "") -> None:
        self._parts = parts
        self._flags = flags

    @cached_property
    def source(self) -> bytes:
        # With this first line a Redis that is out of memory refuses the whole script, and never half of it.
        first_line = f"#!lua flags={self._flags}" if self._flags else "#!lua"
        folder = files(__package__) / "lua"
        return b"\n".join(
            [(first_line + _DECLARATIONS).encode(), *((folder / f"{part}.lua").read_bytes() for part in self._parts)]
        )

    @cached_property
    def digest(self) -> str:
        return hashlib.sha1(self.source, usedforsecurity=False).hexdigest()


_HOSTS = ("hash", "seen", "shard", "marks", "queues", "hosts")
_WHOLE_SHARD = (*_HOSTS, "admit", "schedule", "notes", "leases", "turns", "workers")

EXCHANGE = Script(*_WHOLE_SHARD, "exchange")
LEAVE = Script(*_WHOLE_SHARD, "leave", flags="allow-oom")
CONTROL = Script(*_WHOLE_SHARD, "control", flags="allow-oom")
READ_COUNTERS = Script("hash", "shard", "read_counters", flags="no-writes")
READ_NOTES = Script(*_HOSTS, "notes", "read_notes", flags="no-writes")
READ_WAITS = Script(*_HOSTS, "read_waits", flags="no-writes")
CREATE_SHARD = Script("hash", "create_shard")
MANIFEST = Script("hash", "manifest")
RETIRE = Script("hash", "manifest", flags="allow-oom")
PUBLISHED = Script("hash", "seen", "published")
FORGET_STARTS = Script("forget_starts", flags="allow-oom")
