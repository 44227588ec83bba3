"""When a result goes to the frontier."""

import asyncio

import pytest

from crawlerproj.frontier.messages import Definition, Entry, Limits
from crawlerproj.frontier.sqlite.frontier import SqliteFrontier
from crawlerproj.policy.delays import HostLimits
from crawlerproj.worker import lease_loop
from crawlerproj.worker.lease_loop import BUSY, LeaseLoop

MANY = BUSY + 1


@pytest.mark.parametrize(
    ("held", "capacity", "is_released", "waits"),
    [(MANY, 64, True, True), (MANY, 64, False, False), (MANY, MANY, True, False), (BUSY, 64, True, False)],
    ids=["nothing waits for it", "its host does", "its room is needed", "little else is in hand"],
)
def test_only_a_result_that_nothing_waits_for_is_kept_back(monkeypatch, held, capacity, is_released, waits):
    monkeypatch.setattr(lease_loop, "HEARTBEAT", 3600)
    monkeypatch.setattr(lease_loop, "MAX_LINGERS", 0)
    monkeypatch.setattr(lease_loop, "UNHURRIED", 0.3)

    async def done_by_now(frontier):
        for _ in range(10):
            await asyncio.sleep(0)
        return (await frontier.status()).done

    async def steps():
        await (frontier := SqliteFrontier(None)).join(Definition({}, "none"))
        frontier.set_limits(Limits(HostLimits(0.0, 0.0, 64)))
        leases = LeaseLoop(frontier, capacity, lambda grant: None)
        leases.offer([Entry(f"http://a.test/{number}", "a.test", 0) for number in range(held)])
        running = asyncio.create_task(leases.run())
        await done_by_now(frontier)
        visit = leases.ready.popleft()
        if is_released:
            leases.release(visit)
            await done_by_now(frontier)
        leases.settle(visit)
        assert await done_by_now(frontier) == (0 if waits else 1)
        await asyncio.sleep(0.3 * waits)
        assert await done_by_now(frontier) == 1
        running.cancel()
        await frontier.leave()

    asyncio.run(steps())
