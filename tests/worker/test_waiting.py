"""What the progress line says that a crawl is waiting for."""

import asyncio
import json

from tests.support.cli import start_crawl, wait_until
from tests.support.site import page, redirect


class Lingering:
    async def process_response(self, request, response):
        await asyncio.sleep(100 * request.url.endswith("/held"))
        return response


def test_a_host_that_has_answered_is_not_blamed(site):
    site.routes = {"/": page("/held", "/moved"), "/held": page(), "/moved": redirect("/held", delay=0.2)}
    middlewares = json.dumps({f"{__name__}.Lingering": 500})
    settings = {"DOWNLOADER_MIDDLEWARES": middlewares, "PROGRESS_INTERVAL": 0.5, "CONCURRENT_REQUESTS_PER_DOMAIN": 4}
    with start_crawl(site.url(), settings=settings) as process:
        wait_until(lambda: process.stderr.count("127.0.0.1 (a page in hand for ") >= 4)
    assert "no whole answer" not in process.stderr
    assert "failure" not in process.stderr
