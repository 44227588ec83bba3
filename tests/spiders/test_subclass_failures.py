"""Wherever a user's code fails, the URL still gets a record or the run fails, and a resumed run makes up for it."""

import pytest

from tests.output.bulk_server import BulkServer
from tests.support.site import page


def test_a_start_that_raises_fails_the_run_and_is_run_again(site, run_spider, tmp_path):
    site.routes |= {"/a": page(), "/b": page()}
    source = """
        import os

        class Mine(LinksSpider):
            name = "mine"

            async def start(self):
                yield scrapy.Request("SITE/a")
                yield scrapy.Request(f"SITE/{os.environ['SECOND']}")
    """
    settings = {"JOBDIR": tmp_path / "job"}
    failed = run_spider(source, start=False, settings=settings)
    assert (failed.code, "start() failed: KeyError('SECOND')" in failed.stderr) == (2, True)
    resumed = run_spider(source, start=False, settings=settings, env={"SECOND": "b"})
    assert (resumed.code, {*failed.by_url, *resumed.by_url}) == (0, {site.url("/a"), site.url("/b")})


@pytest.mark.parametrize("output", ["feed", "sink"])
def test_a_record_that_an_output_cannot_take_is_not_acknowledged(site, run_spider, serve, tmp_path, output):
    site.routes["/"] = page()
    source = """
        import os

        class Mine(LinksSpider):
            name = "mine"

            def parse(self, response):
                for record in super().parse(response):
                    yield record | {"own": object() if os.environ.get("FAIL") else 1}
    """
    settings = {"JOBDIR": tmp_path / "job"}
    if output == "sink":
        settings |= {"ELASTICSEARCH_URL": serve(BulkServer()).url("/pages"), "FEED_EXPORT_FIELDS": "url"}
    failed = run_spider(source, settings=settings, env={"FAIL": 1})
    assert (failed.code, "a record: TypeError" in failed.stderr) == (1, True), failed.stderr
    resumed = run_spider(source, settings=settings)
    assert (resumed.code, list(resumed.by_url)) == (0, [site.url()])


def test_a_downloader_middleware_that_fails_costs_only_its_url(site, run_spider):
    outcomes = {
        "/dropped": ("protocol", "a middleware dropped it: not wanted"),
        "/raising": ("failed", "unexpected KeyError"),
        "/junk": ("failed", "unexpected TypeError"),
        "/nothing": ("failed", "unexpected TypeError"),
        "/again": ("protocol", "a middleware replaced it too often, or with no web URL"),
        "/good": (None, None),
    }
    site.routes |= {"/": page(*outcomes), "/nothing": page(), "/good": page()}
    source = """
        class Meddling:
            def process_request(self, request):
                if request.url.endswith("/dropped"):
                    raise scrapy.exceptions.IgnoreRequest("not wanted")
                if request.url.endswith("/raising"):
                    raise KeyError("oops")
                return {"junk": "text", "again": request.copy()}.get(request.url.rpartition("/")[2])

            def process_response(self, request, response):
                return None if request.url.endswith("/nothing") else response

        class Mine(LinksSpider):
            name = "mine"
            custom_settings = {"DOWNLOADER_MIDDLEWARES": {Meddling: 600}}
    """
    records = run_spider(source).by_url
    assert {
        path: (records[site.url(path)]["error"], records[site.url(path)]["error_detail"]) for path in outcomes
    } == outcomes
