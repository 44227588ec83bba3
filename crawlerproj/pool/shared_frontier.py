"""One handle on a frontier, used by a parent and its children. To SQLite or Redis they are a single worker."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

from crawlerproj.frontier.messages import Batch, Entry, Grant, Lease, Outcome, Result
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.worker.lease_loop import HEARTBEAT


@dataclass(eq=False)
class Holder:
    """A process that holds leases."""

    #: Has it exchange again soon.
    wake: Callable[[], None]
    leases: dict[str, Lease] = field(default_factory=dict)
    #: The tokens of those that still count against their hosts' limits.
    in_flight: set[str] = field(default_factory=set)
    #: Until when it is taken to want more leases than it got. One that stalls must not hold the others back.
    wants_until: float = 0.0
    waits_for_turns: bool = False
    is_rewound: bool = False


class SharedFrontier:
    """The parent's frontier. What is not defined here goes straight to the real one."""

    def __init__(self, frontier: Frontier, wake_parent: Callable[[], None]) -> None:
        self._frontier = frontier
        self._parent = Holder(wake_parent)
        self._holders = [self._parent]
        self._exchanging = asyncio.Lock()
        #: The frontier counts a loss only when the whole handle dies.
        self._losses: Counter[tuple[str, str]] = Counter()
        self._abandoned_loads: list[str] = []
        self._was_over = (False, False)
        #: While this is set, the parent takes no leases and does not see the crawl end.
        self.has_children = True

    def __getattr__(self, name: str) -> Any:
        return getattr(self._frontier, name)

    def add(self, holder: Holder) -> None:
        self._holders.append(holder)

    async def remove(self, holder: Holder, *, has_died: bool) -> None:
        """Give back what a child still holds. Any of those requests may just have gone out."""
        async with self._exchanging:
            self._holders.remove(holder)
            leases = holder.leases.values()
            if has_died:
                self._losses.update(_name_of(lease.entry) for lease in leases if not lease.is_turn)
            if leases:
                results = [Result(lease, Outcome.RETURNED, sent=True) for lease in reversed(leases)]
                await self._exchange(holder, Batch(results=results))
        self.wake_all()

    async def exchange(self, batch: Batch) -> Grant:
        async with self._exchanging:
            if not self.has_children:
                return await self._exchange(self._parent, batch)
            grant = await self._exchange(self._parent, replace(batch, want=0))
        abandoned, self._abandoned_loads = self._abandoned_loads, []
        return replace(grant, finished=False, is_empty=False, abandoned_loads=abandoned)

    async def exchange_for(self, child: Holder, batch: Batch) -> Grant:
        async with self._exchanging:
            grant = await self._exchange(child, batch)
        if grant.abandoned_loads:
            # Only the parent knows which loads are its own.
            self._abandoned_loads, grant.abandoned_loads = grant.abandoned_loads, []
        return grant

    async def close_load(self, name: str) -> None:
        await self._frontier.close_load(name)
        self.wake_all()

    def wake_all(self) -> None:
        for holder in self._holders:
            holder.wake()

    async def _exchange(self, holder: Holder, batch: Batch) -> Grant:
        for result in batch.results:
            holder.in_flight.discard(result.lease.token)
            if result.outcome is not Outcome.RELEASED:
                holder.leases.pop(result.lease.token, None)
        wanted, batch.want = batch.want, min(batch.want, self._share_of(holder, batch.want))
        grant = await self._frontier.exchange(batch)
        if grant.rewound:
            for each in self._holders:
                each.leases, each.in_flight, each.is_rewound = {}, set(), True
            self.wake_all()
        grant.rewound, holder.is_rewound = holder.is_rewound, False
        if self._losses:
            grant.leases = [it._replace(losses=it.losses + self._losses[_name_of(it.entry)]) for it in grant.leases]
        granted = {lease.token: lease for lease in (*grant.leases, *grant.turns)}
        holder.leases.update(granted)
        holder.in_flight.update(granted)
        holder.wants_until = monotonic() + 2 * HEARTBEAT if len(grant.leases) < wanted else 0.0
        holder.waits_for_turns = len(grant.turns) < sum(batch.turns.values())
        self._pass_on(holder, batch, grant)
        return grant

    def _share_of(self, holder: Holder, wanted: int) -> int:
        """Leases go to whoever has just made room for them, so that one process would otherwise keep them all.

        Released ones do not count. If they did, all the hosts' room would swing from one process to another.
        """
        counts = [len(other.in_flight) for other in self._others(holder) if other.wants_until > monotonic()]
        return max(0, 2 * min(counts) + 1 - len(holder.in_flight)) if counts else wanted

    def _pass_on(self, holder: Holder, batch: Batch, grant: Grant) -> None:
        """Wake those to whom this exchange may matter. One that changed nothing wakes none, or none would rest."""
        has_changed = bool(batch.results or batch.entries or batch.sent or batch.notes or grant.leases)
        has_more = has_changed and len(grant.leases) == batch.want
        is_over = (grant.finished if batch.want else self._was_over[0], grant.is_empty)
        has_ended, self._was_over = any(is_over) and is_over != self._was_over, is_over
        for other in self._others(holder):
            if has_ended or (has_more and other.wants_until) or (has_changed and other.waits_for_turns):
                other.wake()

    def _others(self, holder: Holder) -> list[Holder]:
        return [other for other in self._holders if other is not holder]


def _name_of(entry: Entry) -> tuple[str, str]:
    return entry.host, entry.key or entry.url
