"""What a `Site` saw: the truth against which a crawl is judged."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise


@dataclass
class Request:
    #: From the Host header, without the port.
    host: str
    #: As sent, with its query.
    path: str
    method: str
    #: Names in lower case; repeats joined with commas.
    headers: dict[str, str]
    body: bytes
    #: The same for requests that shared a connection.
    connection: int
    #: By `time.time`, from the kernel.
    arrived: float
    #: Just before the last byte was sent, or when the client hung up.
    ended: float = math.inf
    #: Bytes handed to the kernel, headers included.
    sent: int = 0
    status: int | None = None


class RequestLog(list):
    """Requests in order of arrival."""

    def to(self, host: str | None = None, path: str | None = None) -> "RequestLog":
        return RequestLog(r for r in self if host in (None, r.host) and path in (None, r.path))

    def pages(self) -> "RequestLog":
        """All but the requests for robots.txt."""
        return RequestLog(r for r in self if r.path != "/robots.txt")

    def paths(self) -> list[str]:
        return [r.path for r in self]

    def hosts(self) -> set[str]:
        return {r.host for r in self}

    def gaps(self, host: str | None = None) -> list[float]:
        """Seconds between successive arrivals at `host`, or at each host in turn."""
        return [
            later.arrived - earlier.arrived for name in self._chosen(host) for earlier, later in pairwise(self.to(name))
        ]

    def peak_concurrency(self, host: str | None = None) -> int:
        """The most requests that were open at once at `host`, or at any one host."""
        return max((self.to(name).peak_in_flight() for name in self._chosen(host)), default=0)

    def peak_in_flight(self) -> int:
        """The most requests that were open at once, all hosts together."""
        changes = sorted([(r.arrived, 1) for r in self] + [(r.ended, -1) for r in self])
        return max(accumulate(change for _, change in changes), default=0)

    def _chosen(self, host: str | None) -> list[str]:
        return [host] if host else sorted(self.hosts())
