"""Spiders, pipelines and middlewares of a user's own."""

from tests.spiders.conftest import HEAD
from tests.support.cli import run
from tests.support.site import page, redirect, status, text


def test_fields_and_arguments_of_its_own(site, run_spider):
    site.routes |= {"/": page("/a", body="<h1>One</h1>"), "/a": page(body="<h1>Two</h1>")}
    source = """
        class Params(LinksParams):
            tag: str = "h2"

        class Mine(LinksSpider):
            name = "mine"
            params = Params

            def parse(self, response):
                for record in super().parse(response):
                    yield record | {"heading": response.css(f"{self.args.tag}::text").get()}
    """
    assert [record["heading"] for record in run_spider(source, "-a", "tag=h1").records] == ["One", "Two"]


def test_callback_meta_and_body_survive_the_frontier_and_a_redirect(site, run_spider, tmp_path):
    site.routes |= {"/": page(), "/api": redirect("/v2", 307), "/v2": page()}
    source = """
        VALUE = {"pair": (1, b"\\xff"), 2: {datetime.date(2020, 1, 2)}}

        class Mine(LinksSpider):
            name = "mine"

            def parse(self, response):
                yield from super().parse(response)
                yield scrapy.Request(
                    "SITE/api", self.parse_api, "POST", body="q=1", meta={"value": VALUE}, cb_kwargs={"n": 7}
                )

            async def parse_api(self, response, n):
                yield {"url": response.url, "n": n, "same": response.meta["value"] == VALUE}
    """
    result = run_spider(source, settings={"JOBDIR": tmp_path / "job"})
    assert result.by_url[site.url("/v2")] == {"url": site.url("/v2"), "n": 7, "same": True}
    assert result.by_url[site.url("/api")]["status"] == 307
    assert (site.log[-1].method, site.log[-1].body) == ("POST", b"q=1")


def test_own_starts_errbacks_and_repeats(site, run_spider, refusing_port):
    site.routes |= {"/": page(), "/a": page()}
    source = f"""
        class Mine(LinksSpider):
            name = "mine"

            async def start(self):
                await asyncio.sleep(0.3)
                yield scrapy.Request("SITE/")
                yield scrapy.Request("http://127.0.0.1:{refusing_port}/", errback=self.failed)

            def parse(self, response):
                yield from super().parse(response)
                yield from (response.follow("/a") for _ in range(2))

            def failed(self, failure):
                yield {{"url": "errback", "kind": failure.value.kind}}
    """
    result = run_spider(source, start=False, settings={"RETRY_TIMES": 0})
    assert site.log.pages().paths() == ["/", "/a"]
    assert result.by_url["errback"]["kind"] == "refused"


def test_a_callback_that_raises_still_leaves_a_record(site, run_spider):
    site.routes["/"] = page()
    source = """
        class Mine(LinksSpider):
            name = "mine"

            def parse(self, response):
                raise KeyError("oops")
    """
    result = run_spider(source)
    assert result.by_url[site.url()]["status"] == 200
    assert "KeyError: 'oops'" in result.stderr


def test_a_url_is_acknowledged_only_after_a_slow_pipeline(site, run_spider, tmp_path):
    site.routes["/"] = page()
    source = """
        import os

        class Pipeline:
            async def process_item(self, item):
                await asyncio.sleep(0.5)
                if os.environ.get("DIE"):
                    os.kill(os.getpid(), 9)
                return item

        class Mine(LinksSpider):
            name = "mine"
            custom_settings = {"ITEM_PIPELINES": {Pipeline: 1}}
    """
    settings = {"JOBDIR": tmp_path / "job"}
    assert run_spider(source, settings=settings, env={"DIE": 1}).records == []
    assert list(run_spider(source, settings=settings).by_url) == [site.url()]


def test_a_middleware_can_replace_a_request(site, run_spider):
    site.routes["/"] = lambda request: page() if "x-token" in request.headers else status(401)
    source = """
        class Token:
            def process_response(self, request, response):
                return request.replace(headers={"X-Token": "1"}) if response.status == 401 else response

        class Mine(LinksSpider):
            name = "mine"
            custom_settings = {"DOWNLOADER_MIDDLEWARES": {Token: 600}}
    """
    assert run_spider(source).by_url[site.url()]["status"] == 200


def test_the_arguments_are_declared():
    from scrapy_spider_metadata import get_spider_metadata

    from crawlerproj.spiders.links import LinksSpider

    schema = get_spider_metadata(LinksSpider)["param_schema"]["properties"]
    assert schema["scope"]["enum"] == ["page", "path", "host", "domain", "any"]
    assert all(argument["description"] for argument in schema.values())


def test_a_failing_spider_middleware_stops_the_crawl_and_loses_nothing(site, run_spider, tmp_path):
    site.routes["/"] = page("/gone")
    source = """
        import os

        class Failing:
            async def process_spider_output(self, response, result):
                async for output in result:
                    if os.environ.get("FAIL"):
                        raise KeyError("oops")
                    yield output

        class Mine(LinksSpider):
            name = "mine"
            custom_settings = {
                "SPIDER_MIDDLEWARES": {Failing: 1, "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": 50}
            }
    """
    settings = {"JOBDIR": tmp_path / "job"}
    assert run_spider(source, settings=settings, env={"FAIL": 1}).code == 1
    assert [record["status"] for record in run_spider(source, settings=settings).records] == [200, 404]


def test_dont_filter_and_credentials_hold_across_a_redirect(site, run_spider):
    site.routes |= {"/": page(), "/1": redirect("/new"), "/2": redirect("/new"), "/new": page()}
    source = """
        class Mine(LinksSpider):
            name = "mine"

            def parse(self, response):
                for n in "12":
                    url = f"SITE/{n}".replace("//", "//user:secret@")
                    yield scrapy.Request(url, self.found, meta={"n": n}, dont_filter=True)
                yield scrapy.Request("ftp://user:secret@files.test/")

            def found(self, response):
                yield {"n": response.meta["n"]}
    """
    result = run_spider(source)
    assert sorted(record["n"] for record in result.records if "n" in record) == ["1", "2"]
    assert "authorization" in site.log.to(path="/new")[0].headers
    assert ("ftp://files.test/" in result.stdout, "secret" in result.stdout) == (True, False)


def test_closing_the_spider_keeps_the_page_that_did_it(site, run_spider, tmp_path):
    site.routes["/"] = page("/a")
    source = """
        class Mine(LinksSpider):
            name = "mine"

            def parse(self, response):
                yield from super().parse(response)
                raise scrapy.exceptions.CloseSpider("enough")
    """
    runs = [run_spider(source, settings={"JOBDIR": tmp_path / "job"}) for _ in range(2)]
    assert [record["url"] for result in runs for record in result.records] == [site.url(), site.url("/a")]


def test_it_works_in_another_project(site, tmp_path):
    (tmp_path / "scrapy.cfg").write_text("[settings]\ndefault = theirs\n")
    (tmp_path / "theirs.py").write_text('SPIDER_MODULES = ["mine"]')
    (tmp_path / "mine.py").write_text(f"{HEAD}class Mine(LinksSpider):\n name = 'mine'\n start_urls = [{site.url()!r}]")
    result = run("crawl", "mine", cwd=tmp_path)
    assert list(result.by_url) == [site.url()]
    assert "Telnet" not in result.stderr


REPLACING = """
from crawlerproj.spiders import links

class Marks:
    def process_request(self, request):
        if b"X-Mark" not in request.headers:
            return request.replace(headers={**request.headers, b"X-Mark": b"1"})

class Marked(links.LinksSpider):
    name = "marked"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {Marks: 900}}
"""


def test_a_middleware_may_replace_every_request_and_robots_txt_too(site, frontier, tmp_path):
    site.routes |= {"/robots.txt": text("User-agent: *\nDisallow: /b"), "/": page("/a", "/b"), "/a": page()}
    (tmp_path / "marked.py").write_text(REPLACING)
    result = run("runspider", tmp_path / "marked.py", "-a", f"start={site.url()}", settings=frontier)
    assert (result.code, [record["error"] for record in result.records].count("robots")) == (0, 1)
    assert [(request.path, request.headers["x-mark"]) for request in site.log] == [
        (path, "1") for path in ("/robots.txt", "/", "/a")
    ]


def test_the_downloaders_signals_reach_a_receiver_that_comes_late_and_a_dropped_generator_is_closed(site, run_spider):
    site.routes |= {"/": page("/a"), "/a": page()}
    source = """
        import sys

        class Mine(LinksSpider):
            name = "mine"
            heard = []

            async def parse(self, response):
                if not self.heard:
                    for name in ("request_reached_downloader", "response_downloaded", "request_left_downloader"):
                        note = lambda name=name: self.heard.append(name)
                        self.crawler.signals.connect(note, getattr(scrapy.signals, name), weak=False)
                    assert sys.get_asyncgen_hooks().firstiter is None
                    await anext(self.endless())
                    await asyncio.sleep(0.05)
                for record in super().parse(response):
                    yield record | {"heard": self.heard}

            async def endless(self):
                try:
                    yield
                finally:
                    await asyncio.sleep(0)
                    self.heard.append("closed")
    """
    heard = run_spider(source).by_url[site.url("/a")]["heard"]
    assert heard == ["closed", "request_reached_downloader", "response_downloaded", "request_left_downloader"]
