"""A command's handle on a crawl in SQLite, beside the process that may be crawling it."""

import sys

from crawlerproj.errors import FrontierError, reading_state
from crawlerproj.frontier.messages import Definition, HostControl, Limits, Wait
from crawlerproj.frontier.sqlite.frontier import SqliteFrontier
from crawlerproj.frontier.sqlite.waits import wait_of
from crawlerproj.policy.delays import HostLimits

#: It files hosts too early at worst, and the process that comes to lease files them again.
_NO_LIMITS = Limits(HostLimits(0.0, 0.0, sys.maxsize))


class SqliteControls(SqliteFrontier):
    async def attach(self) -> Definition:
        self._db.open(as_owner=False)
        with self._db.transaction(writes=False), reading_state(str(self._db.path)):
            if (stored := self._db.fact("terms")) is None:
                raise FrontierError(f"{self._db.path} holds no crawl")
            self._load(definition := Definition(**stored))
        self.set_limits(_NO_LIMITS)
        return definition

    async def set_paused(self, paused: bool) -> None:
        with self._transaction():
            self._is_paused = paused
            self._db.set_fact("paused", paused)

    async def set_control(self, name: str, control: HostControl) -> bool:
        with self._transaction():
            controls = self._hosts.controls | {name: control}
            self._hosts.reset({name: control for name, control in controls.items() if control != HostControl()})
            self._db.set_fact("controls", self._hosts.controls)
            host = self._hosts.get(name)
            self._hosts.save(self._db.now())
        return bool(host.counted)

    async def controls(self) -> dict[str, HostControl]:
        with self._transaction(writes=False):
            return dict(self._hosts.controls)

    async def backlogs(self, count: int) -> list[Wait]:
        with self._transaction(writes=False):
            now = self._db.now()
            waits = [wait_of(host, self._hosts, self._queues, now) for host in self._hosts.most_queued(count)]
        return sorted(waits, key=lambda wait: -wait.queued)

    async def leave(self) -> None:
        self._db.close()

    def _workers(self) -> int:
        return super()._workers() if self._db.has_owner() else 0
