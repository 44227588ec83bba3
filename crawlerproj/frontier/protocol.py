"""The contract that every frontier keeps. tests/frontier runs one suite over all of them."""

from collections.abc import AsyncIterator
from typing import Protocol

from crawlerproj.frontier.messages import (
    Batch,
    Definition,
    Grant,
    HostControl,
    Kept,
    Limits,
    Membership,
    Note,
    Status,
    Wait,
)


class Frontier(Protocol):
    """One worker's handle on a crawl.

    **Seen set.** An entry whose key is new is queued. One whose key is queued (or CUT) at a higher level takes that
    entry's place. Once leased, a key is taken for good, with one exception: a key taken at LAST is queued anew by an
    entry below LAST. Every other entry is dropped. A key must always come with the same host.

    With the barrier "none" a key is taken for good by its first entry, on whatever host, and a CUT entry only takes
    its key. Loads hold nothing back.

    **Order.** A host gives its prerequisites first, then its lowest level, first in first out. Hosts that have had a
    lease come before those that have not, so that a broad crawl finishes sites instead of starting all of them.

    **Leases** last while their worker keeps calling `exchange`. When it dies they go back to the front with one
    more loss, and each host's delay runs from that moment.

    Every method raises FrontierError when the store fails for good. `exchange` calls never overlap each other;
    the other methods may overlap them.
    """

    #: How long leases outlast the start of the worker's latest successful `exchange`.
    lease_seconds: float

    async def join(self, definition: Definition | None) -> Membership | None:
        """Join the crawl. If it is not there, create it by the definition, or with none return None."""

    async def share_settings(self, settings: dict[str, object]) -> None:
        """Store JSON values for workers that join later."""

    async def count_workers(self, count: int) -> None:
        """Have `status` take this handle for so many workers, as it does for one at first."""

    def set_limits(self, limits: Limits) -> None:
        """Set the limits for this worker's exchanges. It is called before the first that wants leases."""

    async def exchange(self, batch: Batch) -> Grant:
        """Apply a batch exactly once, renew this worker's leases and loads, and lease what may start now."""

    async def notes(self, host: str, since: int) -> tuple[int, list[Note]]:
        """Return the version of a host's notes, and the unexpired ones that were written after version `since`."""

    async def open_load(self, name: str) -> bool:
        """Announce that start URLs are coming. Return False, and open nothing, if this load was closed before.

        While any load is open the crawl cannot finish, and only prerequisites and level 0 are leased. Several workers
        may open one load; the first to close it closes it for all.
        """

    async def close_load(self, name: str) -> None:
        """Declare that every entry of the load has been exchanged."""

    async def is_loaded(self, name: str) -> bool:
        """Tell whether a load has been closed, which it can be without having been opened."""

    def failures(self) -> AsyncIterator[list[Kept]]:
        """Give the entries that are kept as FAILED, some at a time. They can be retried meanwhile."""

    async def status(self) -> Status: ...

    async def waits(self, count: int) -> list[Wait]:
        """Return the longest waits, the longest first."""

    async def leave(self) -> None:
        """Give back the leases still held, with no loss counted and each host's delay run from now; disconnect."""


class Controls(Frontier, Protocol):
    """A command's handle on a crawl. It attaches in place of joining, is no worker, and asks for no leases.

    What it changes holds from every worker's next exchange on, and for as long as the crawl is kept.
    """

    async def attach(self) -> Definition:
        """Raise FrontierError if there is no such crawl."""

    async def set_paused(self, paused: bool) -> None: ...

    async def set_control(self, name: str, control: HostControl) -> bool:
        """Replace the control of a host or a slot, and tell whether it has ever had an entry queued."""

    async def controls(self) -> dict[str, HostControl]:
        """Return those that set anything."""

    async def backlogs(self, count: int) -> list[Wait]:
        """Return the hosts that have work, those with most queued first."""
