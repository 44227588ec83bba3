"""One worker's calls to one shard, each applied exactly once."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from crawlerproj.errors import FrontierError
from crawlerproj.frontier.redis import scripts, wire
from crawlerproj.frontier.redis.transport import Transport

logger = logging.getLogger(__name__)

# A Redis with an append-only file loses two seconds of writes at most.
JOURNAL_SECONDS = 10
JOURNAL_BYTES = 8 * 2**20


class _Call(NamedTuple):
    seq: int
    made: float
    request: bytes
    fingerprints: bytes


class Shard:
    """Numbers the calls, so that the shard can tell a repeat, which it answers as before, and a gap.

    A gap means that Redis has lost writes. With one shard that only turns the crawl back to an earlier state. But a
    load's entries would not come again, nor would links whose page is done in another shard. Such calls are kept in
    a journal for a while, and made again.
    """

    def __init__(
        self, connection: Transport, keys: list[str], worker: str, lease_seconds: float, numbers: Iterator[int]
    ) -> None:
        """All of a worker's shards draw on the same `numbers`, since these are part of the tokens of leases."""
        self._connection = connection
        self._keys = keys
        self._identity = {"worker": worker, "lease_seconds": lease_seconds}
        #: Set when this worker's leases can no longer be trusted. Until it is cleared, each call gives them back.
        self.rewound = False
        self._turn = asyncio.Lock()
        self._numbers = numbers
        self._answered = 0
        self._journal: deque[_Call] = deque()
        self._journal_bytes = 0
        self._forgotten = 0
        self._to_repeat: deque[_Call] = deque()

    async def call(self, request: wire.Request, fingerprints: bytes = b"", *, vital: bool = False) -> dict[str, Any]:
        """Apply a request, and if it is `vital`, see that a loss of recent writes does not undo it."""
        async with self._turn:
            while True:
                while self._to_repeat:
                    lost = self._to_repeat.popleft()
                    await self._send(wire.loads(lost.request), lost.fingerprints, True, lost)
                if (reply := await self._send(request, fingerprints, vital)) is not None:
                    return reply

    async def _send(
        self, request: wire.Request, fingerprints: bytes, vital: bool, repeat: _Call | None = None
    ) -> dict[str, Any] | None:
        seq = next(self._numbers)
        fields = {**request, **self._identity, "seq": seq, "after": self._answered}
        if self.rewound:
            # Before any result counts: its page's links may be among the lost writes.
            fields |= {"release": True, "want": None, "turns": None}
        data = wire.dumps({name: value for name, value in fields.items() if value is not None})
        stored_seq, *answer = await self._connection.run(scripts.EXCHANGE, self._keys, data, fingerprints)
        self._answered = stored_seq
        if not answer:
            if repeat is not None:
                self._to_repeat.appendleft(repeat)
            self._go_back_to(stored_seq)
            return None
        if vital:
            self._remember(_Call(seq, time.monotonic(), data, fingerprints))
        self.rewound |= bool(answer[1])
        reply: dict[str, Any] = wire.loads(answer[0])
        return reply

    def _remember(self, call: _Call) -> None:
        journal = self._journal
        journal.append(call)
        self._journal_bytes += len(call.request)
        while self._journal_bytes > JOURNAL_BYTES or journal[0].made < call.made - JOURNAL_SECONDS:
            oldest = journal.popleft()
            self._forgotten = oldest.seq
            self._journal_bytes -= len(oldest.request)

    def _go_back_to(self, seq: int) -> None:
        if seq < self._forgotten:
            raise FrontierError(
                f"Redis at {self._connection.address} has lost more writes than can be made again, so the crawl "
                "would miss URLs: reset it, and run Redis with appendonly yes"
            )
        logger.warning("Redis has lost its latest writes; some URLs will be fetched again")
        self.rewound = True
        while self._journal and self._journal[-1].seq > seq:
            self._to_repeat.appendleft(self._journal.pop())
            self._journal_bytes -= len(self._to_repeat[0].request)

    async def read(self, script: scripts.Script, request: wire.Request, *more: bytes) -> Any:
        return await self._connection.run(script, self._keys, wire.dumps(request), *more)

    async def leave(self, limits: object) -> int:
        """Give back this worker's leases, and return how many other workers are alive."""
        others: int = await self.read(scripts.LEAVE, {**self._identity, **({"limits": limits} if limits else {})})
        return others
