"""Large bodies take turns in memory."""

import asyncio

from crawlerproj.worker.body_budget import MAX_BYTES, BodyBudget
from tests.support.cli import crawl
from tests.support.site import cut_short, page, text


def test_a_body_waits_until_there_is_room_and_lets_its_host_go_on():
    async def steps():
        released = []
        budget = BodyBudget(released.append)
        await budget.take("huge", 2 * MAX_BYTES)
        waiting = [asyncio.create_task(budget.take(name, MAX_BYTES // 2)) for name in "abc"]
        await asyncio.sleep(0)
        assert released == ["a", "b", "c"]
        budget.free("huge")
        await asyncio.sleep(0)
        assert [task.done() for task in waiting] == [True, True, False]

    asyncio.run(steps())


def test_every_large_body_is_read_whole_also_after_a_retry(site, frontier):
    large = text(b"x" * (MAX_BYTES * 2 // 3))
    site.routes = {"/": page("/a", "/b", "/c", "/d"), **dict.fromkeys(("/a", "/b", "/c"), large)}
    site.routes["/d"] = [cut_short(large, keep=0.9), large]
    records = crawl(site.url(), settings=frontier | {"CONCURRENT_REQUESTS_PER_DOMAIN": 4}).by_url
    assert [records[site.url(f"/{name}")]["size"] for name in "abcd"] == [len(large.body)] * 4
