"""Large bodies take turns in memory."""

import asyncio
import json

from scrapy import Request

from crawlerproj.worker.body_budget import MAX_BYTES, BodyBudget
from crawlerproj.worker.component import Component
from tests.browser.pages import found, scripted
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


class AskingTheHost(Component):
    """Its first request costs a page its turn, and its second is made with the page's body in memory."""

    async def process_request(self, request):
        if "large" in request.url:
            await self._ask(request)

    async def process_response(self, request, response):
        if "large" in request.url:
            await asyncio.sleep(0.5)
            await self._ask(request)
        return response

    async def _ask(self, request):
        await self.crawler.engine.download_async(Request(request.url.replace("large", "token")))


def test_no_body_waits_with_a_turn_that_one_in_memory_needs(site):
    large = text(b"x" * (MAX_BYTES * 2 // 3))
    site.routes = {"/": page("/large1", "/large2"), "/large1": large, "/large2": large}
    middlewares = json.dumps({f"{__name__}.AskingTheHost": 500})
    settings = {"DOWNLOADER_MIDDLEWARES": middlewares, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    records = crawl(site.url(), settings=settings, timeout=60).by_url
    assert [records[site.url(f"/large{number}")]["size"] for number in (1, 2)] == [len(large.body)] * 2


def large_page(source, **options):
    return scripted(source, body=f"<!--{'x' * (MAX_BYTES * 2 // 3)}-->", **options)


RENDERED = {"CONCURRENT_REQUESTS_PER_DOMAIN": 8, "AUTOTHROTTLE_ENABLED": False, "DOWNLOAD_DELAY": 0}


def test_large_pages_are_rendered_one_at_a_time(site):
    site.routes = {"/": page("/a", "/b"), **dict.fromkeys(("/a", "/b"), large_page("fetch(`${location.pathname}/x`)"))}
    site.routes |= dict.fromkeys(("/a/x", "/b/x"), text("", delay=3))
    crawl(site.url(), "--render", "always", settings=RENDERED)
    first, second = (request for request in site.log if request.path.endswith("/x"))
    assert second.arrived > first.ended


def test_a_rendered_page_gets_a_body_that_is_waiting_for_room(site):
    asks = "fetch('/data').then(r => r.text()).then(text => add(`http://found.test/${text.length}`))"
    data = text(b"x" * (MAX_BYTES * 2 // 3), delay=0.5)
    site.routes = {"/": page("/a", "/data"), "/a": large_page(asks), "/data": data}
    records = crawl(site.url(), "--render", "always", settings=RENDERED).by_url
    assert found(records[site.url("/a")]) == {str(len(data.body))}
    assert site.log.paths().count("/data") == 1
