"""A crawl whose sink goes away in the middle."""

import asyncio
import threading

from tests.support import cli
from tests.support.site import page

PAGES = 60


def start_and_stop_sink(site, settings, stop):
    """Start a crawl, call `stop` with half of its pages still to come, and return it once it waits for the sink."""
    is_stopped = threading.Event()

    async def answer(request):
        if request.path == "/":
            return page(*(f"/{number}" for number in range(1, PAGES)))
        if request.path == "/robots.txt":
            return None
        while int(request.path[1:]) >= PAGES // 2 and not is_stopped.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        return page(title=request.path, head='<meta name="a.b" content="c">')

    site.routes = answer
    crawl = cli.start_crawl(site.url(), settings=settings)
    cli.wait_until(lambda: site.log.to(path=f"/{PAGES // 2}") or not crawl.running)
    stop()
    is_stopped.set()
    cli.wait_until(lambda: "Waiting for" in crawl.stderr or not crawl.running)
    assert crawl.running, crawl.stderr
    return crawl
