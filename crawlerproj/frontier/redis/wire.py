"""The frontier's values as the scripts take and give them: JSON arrays, with false for what is absent."""

import json
from collections.abc import Iterable, Sequence
from hashlib import sha1
from typing import Any

import orjson

from crawlerproj.frontier.messages import Entry, Lease, Limits, Note, Result
from crawlerproj.policy.delays import HostLimits

#: Bits of a kind's mode. An entry is REQUEUED once it has been leased.
FORCED, PINNED, SUPERSEDED, REQUEUED = 1, 2, 4, 8
#: JSON has no infinity, and this many seconds are as good.
FOREVER = 1e9

Request = dict[str, Any]


def dumps(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:
        # A lone surrogate, which Lua keeps as it keeps any bytes.
        return encode(json.dumps(value, ensure_ascii=False))


def loads(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return json.loads(decode(data))


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def fingerprints(keys: Iterable[str]) -> bytes:
    """Return 8 bytes for each key. SHA-1 is the one hash that Redis's Lua has too."""
    return b"".join([sha1(key.encode("utf-8", "surrogatepass")).digest()[:8] for key in keys])


def entry_fingerprints(entries: Iterable[Entry], *, has_barrier: bool = True) -> bytes:
    """Under a barrier an entry can be replaced, and only a hash with its host tells in whose queue it is."""
    return fingerprints([f"{entry.host if has_barrier else ''}\0{entry.key or entry.url}" for entry in entries])


def pack_entries(entries: Sequence[Entry], *, has_barrier: bool = True) -> tuple[Request, bytes]:
    """Return entries in columns, with what they have in common given once, and their fingerprints."""
    numbers: dict[tuple[Any, ...], int] = {}
    request = {
        "urls": [entry[0] for entry in entries],
        "hosts": [entry[1] for entry in entries],
        "kind_numbers": [numbers.setdefault(entry[2:], len(numbers) + 1) for entry in entries],
        "kinds": [_kind(*fields) for fields in numbers],
    }
    return request, entry_fingerprints(entries, has_barrier=has_barrier)


def _kind(
    level: int, depth: int, flags: int, referrer: str | None, extra: str, key: str, force: bool, pinned: bool
) -> tuple[object, ...]:
    return level, depth, flags, force * FORCED + pinned * PINNED, referrer is not None and referrer, extra, key, 0


def pack_note(note: Note) -> tuple[object, ...]:
    return note.host, note.name, note.value, _finite(note.ttl), _finite(note.floor)


def pack_result(result: Result) -> tuple[object, ...]:
    lease, outcome, sent, adjustment, pause, extra, tally, awaits, slot, slot_pause = result
    return (
        lease.token,
        outcome.value,
        sent,
        adjustment is not None and [_finite(number) for number in adjustment],
        _finite(pause),
        extra,
        tally,
        awaits is not None and (awaits[0], _kind(*awaits[1][2:]), awaits[1].url),
        slot is not None and slot,
        _finite(slot_pause),
    )


def pack_limits(limits: Limits) -> tuple[object, ...]:
    def pack(own: HostLimits) -> list[float]:
        return [_finite(number) for number in own]

    return pack(limits.default), {host: pack(own) for host, own in limits.by_host.items()}, limits.jitter


def _finite(number: float) -> float:
    return number if -FOREVER < number < FOREVER else -FOREVER if number < 0 else FOREVER


def unpack_lease(fields: list[Any]) -> Lease:
    token, url, host, kind, version, has_delay, position, slot, is_blocked = fields
    entry, mode, losses = unpack_entry(url, host, kind), kind[3], kind[7]
    is_superseded, is_repeat = bool(mode & SUPERSEDED), bool(mode & REQUEUED)
    return Lease(token, entry, version, has_delay, position, losses, is_superseded, slot, is_repeat, is_blocked)


def unpack_entry(url: str, host: str, kind: list[Any]) -> Entry:
    level, depth, flags, mode, referrer, extra, key, _ = kind
    referrer = None if referrer is False else referrer
    return Entry(url, host, level, depth, flags, referrer, extra, key, bool(mode & FORCED), bool(mode & PINNED))
