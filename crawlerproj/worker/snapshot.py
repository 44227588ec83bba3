"""A crawl at one moment, as `status` and the metrics port show it."""

from dataclasses import dataclass, field
from typing import Self

from crawlerproj.frontier.messages import SLOT, HostControl, Status, Wait
from crawlerproj.frontier.protocol import Controls
from crawlerproj.worker.waiting import reason_for


@dataclass(frozen=True)
class Snapshot:
    #: Empty for a JOBDIR.
    name: str
    status: Status
    controls: dict[str, HostControl] = field(default_factory=dict)
    #: The hosts with most queued, each with why it waits.
    backlogs: dict[Wait, str] = field(default_factory=dict)

    @classmethod
    async def take(cls, name: str, frontier: Controls, hosts: int) -> Self:
        status = await frontier.status()
        controls = {host: it for host, it in sorted((await frontier.controls()).items()) if not host.startswith(SLOT)}
        backlogs = {
            wait: "the crawl is paused" if status.paused and wait.queued else await reason_for(frontier, wait)
            for wait in (await frontier.backlogs(hosts) if hosts else ())
        }
        return cls(name, status, controls, backlogs)

    @property
    def state(self) -> str:
        status = self.status
        if status.finished or status.paused:
            return "finished" if status.finished else "paused"
        return "running" if status.workers else "waiting for workers"

    @property
    def seconds_left(self) -> float | None:
        """For the URLs that are known: at the present rate, or at the delay of the slowest host if that is longer."""
        status = self.status
        by_rate = (status.queued + status.in_flight) / status.rate if status.rate else 0.0
        by_delay = [wait.seconds + wait.queued * wait.gap for wait in self.backlogs if wait.gap]
        return (max([by_rate, *by_delay]) or None) if self.state == "running" else None
