"""How a parent divides its hosts' room among its children."""

from crawlerproj.frontier.messages import Batch, Limits, Outcome, Result
from crawlerproj.policy.delays import HostLimits
from crawlerproj.pool import shared_frontier
from crawlerproj.pool.shared_frontier import Holder, SharedFrontier
from tests.frontier.stores import SqliteStore, entry, in_loop

ROOM = 24


@in_loop
async def test_children_that_still_work_on_released_leases_keep_their_share(tmp_path, monkeypatch):
    monkeypatch.setattr(shared_frontier, "HEARTBEAT", 60)
    entries = [entry(number) for number in range(500)]
    store = SqliteStore(tmp_path / "frontier.sqlite")
    frontier = SharedFrontier(await store.start(*entries, limits=Limits(HostLimits(0, 0, ROOM))), lambda: None)
    slow, quick = Holder(lambda: None), Holder(lambda: None)
    frontier.add(slow)
    frontier.add(quick)
    in_flight = {slow: [], quick: []}

    for _ in range(10):
        for child, outcome in ((slow, Outcome.RELEASED), (quick, Outcome.DONE)):
            batch = Batch(results=[Result(lease, outcome) for lease in in_flight[child]], want=64)
            in_flight[child] = (await frontier.exchange_for(child, batch)).leases

    assert len(in_flight[slow]) + len(in_flight[quick]) == ROOM
    assert min(map(len, in_flight.values())) >= ROOM // 3
    await frontier.leave()
