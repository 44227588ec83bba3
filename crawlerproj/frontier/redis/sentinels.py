"""Asking Sentinel where the master is.

redis-py believes the first Sentinel that answers, though one that is cut off from the rest names the old master.
"""

import asyncio
from typing import Any

from redis import exceptions
from redis.asyncio.sentinel import SentinelConnectionPool

from crawlerproj.errors import FrontierError

#: Once one Sentinel has answered, the others get this long.
ROUND_SECONDS = 0.5
TIMEOUT = 5


class Sentinels:
    def __init__(self, pool: SentinelConnectionPool) -> None:
        self._service: str = pool.service_name
        self._clients = pool.sentinel_manager.sentinels
        options = [client.connection_pool.connection_kwargs for client in self._clients]
        self.hosts: list[str] = [each["host"] for each in options]
        self.address = ",".join(f"{each['host']}:{each['port']}" for each in options) + f"/{self._service}"

    async def find_master(self) -> tuple[str, int]:
        """Return the master that the latest failover made."""
        tasks = [asyncio.create_task(self._ask(client)) for client in self._clients]
        try:
            for task in asyncio.as_completed(tasks):
                if not isinstance(await task, str):
                    await asyncio.wait(tasks, timeout=ROUND_SECONDS)
                    break
            answers = [task.result() for task in tasks if task.done()]
        finally:
            for task in tasks:
                task.cancel()
        if found := [answer for answer in answers if not isinstance(answer, str)]:
            return max(found)[1:]
        reasons = "; ".join(dict.fromkeys(map(str, answers)))
        raise FrontierError(f"cannot reach Redis at {self.address}: no Sentinel names its master ({reasons})")

    async def _ask(self, client: Any) -> tuple[int, str, int] | str:
        """Return the number of the latest failover and the master's address, or why there are none."""
        try:
            async with asyncio.timeout(TIMEOUT):
                # This reply has an address too, but it stays the old one until every replica has followed.
                state = await client.sentinel_master(self._service)
                host, port = await client.sentinel_get_master_addr_by_name(self._service)
        except exceptions.AuthenticationError:
            return "the password is wrong or missing; Sentinel's own is sentinel_password"
        except (OSError, exceptions.RedisError) as error:
            return str(error).rstrip(".") or "no answer in time"
        return int(state["config-epoch"]), host, port

    async def close(self) -> None:
        for client in self._clients:
            await client.connection_pool.disconnect()
