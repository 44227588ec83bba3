"""A command's handle on a crawl in Redis. Looking at the crawl writes nothing."""

from crawlerproj.errors import FrontierError
from crawlerproj.frontier.messages import Batch, Definition, Grant, HostControl, Wait
from crawlerproj.frontier.redis import scripts, wire
from crawlerproj.frontier.redis.admin import existing_manifest
from crawlerproj.frontier.redis.fan_out import fan_out
from crawlerproj.frontier.redis.frontier import RedisFrontier
from crawlerproj.frontier.redis.keys import FORMAT, SHARD_KEYS


class RedisControls(RedisFrontier):
    async def attach(self) -> Definition:
        await self._connection.open()
        manifest = await existing_manifest(self._connection, self._crawl)
        if not manifest.ready:
            await self._crawl.make_shards(manifest)
        self._settle_in(manifest)
        # It must neither wait for a Redis that is away, nor delete a finished crawl as the last to leave.
        self._joined, self._connection.patient, self.persist = False, False, True
        return manifest.definition

    async def exchange(self, batch: Batch) -> Grant:
        self._joined = True
        return await super().exchange(batch)

    async def set_paused(self, paused: bool) -> None:
        await self._check_workers_obey()
        await fan_out(shard.read(scripts.CONTROL, {"paused": paused}) for shard in self._exchanger.shards)

    async def set_control(self, name: str, control: HostControl) -> bool:
        await self._check_workers_obey()
        fields = {field: value for field, value in control._asdict().items() if value is not None}
        request = {"host": name, "control": control != HostControl() and fields}
        return bool(await self._shard_of(name).read(scripts.CONTROL, request))

    async def controls(self) -> dict[str, HostControl]:
        keys = (keys[SHARD_KEYS.index("controls")] for keys in self._manifest.shards)
        return {
            wire.decode(name): HostControl(**wire.loads(fields))
            for reply in await fan_out(self._connection.command("HGETALL", key) for key in keys)
            for name, fields in zip(reply[::2], reply[1::2], strict=True)
        }

    async def backlogs(self, count: int) -> list[Wait]:
        waits = await self._exchanger.waits({"backlogs": count})
        return sorted(waits, key=lambda wait: (-wait.queued, -wait.seconds, wait.name))[:count]

    async def _check_workers_obey(self) -> None:
        if self._manifest.format < FORMAT and (await self.status()).workers:
            raise FrontierError(
                "the crawl's workers are of an earlier release, which cannot be steered: restart them with this one"
            )
