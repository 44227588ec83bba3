"""The contract between a crawl and the places that its records go to."""

from typing import Any, Protocol


class Sink(Protocol):
    """A destination beside the feeds. A URL is acknowledged only once every sink has flushed its record."""

    async def open(self) -> None:
        """Connect and prepare. Raise a FatalError that names the cause where the sink can never work."""

    def add(self, record: dict[str, Any]) -> None:
        """Take a record, without blocking. This may be called while a flush is under way."""

    async def flush(self) -> None:
        """Return once all that was added before the call is delivered.

        While the destination is slow or down, say so and keep trying. Raise OutputError where trying cannot help.
        Calls never overlap, and one may be cancelled.
        """

    async def close(self) -> None:
        """Let go of connections at once, delivered or not."""
