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
    ("held", "capacity", "is_released", "pause", "waits"),
    [
        pytest.param(MANY, 64, True, 0, True, id="not urgent"),
        pytest.param(MANY, 64, False, 0, False, id="its host waits for it"),
        pytest.param(MANY, 64, True, 5, False, id="its host has asked for a pause"),
        pytest.param(MANY, MANY, True, 0, False, id="its room is needed"),
        pytest.param(BUSY, 64, True, 0, False, id="little else is in hand"),
    ],
)
def test_a_result_is_kept_back_briefly_unless_it_is_urgent(monkeypatch, held, capacity, is_released, pause, waits):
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
        visit.pause_host(pause)
        leases.settle(visit)
        assert await done_by_now(frontier) == (0 if waits else 1)
        await asyncio.sleep(0.3 * waits)
        assert await done_by_now(frontier) == 1
        running.cancel()
        await frontier.leave()

    asyncio.run(steps())
