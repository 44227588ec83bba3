"""A user's pipelines give the same with `--workers` as without, through a child's death too."""

from collections import Counter

import pytest

from tests.support.cli import read_records, start, wait_until
from tests.support.site import Reply, hang, page

SPIDER = """
import asyncio, os, signal, threading
from pathlib import Path
from scrapy import Spider, signals
from scrapy.exceptions import DropItem
from crawlerproj.spiders.links import LinksSpider

class Missing(DropItem):
    def __init__(self, field, url):
        super().__init__(f"{url} lacks {field}")

class Garbled(DropItem):
    def __init__(self, field):
        super().__init__(f"no {field}")

class Locked(DropItem):
    def __init__(self):
        self.lock = threading.Lock()

class Pipeline:
    seen = set()

    async def process_item(self, item):
        title = item["title"]
        if title in self.seen:
            raise DropItem("seen")
        self.seen.add(title)
        item["secret"] = "hidden"
        del item["raw"]
        if title == "slow":
            Path("busy").touch()
            await asyncio.sleep(5)
        if title == "cancelled":
            (task := asyncio.create_task(asyncio.sleep(9))).cancel()
            await task
        if title.startswith("dies in the pipeline"):
            os.kill(item["pid"], signal.SIGKILL)
            # The crawl would otherwise end meanwhile.
            await asyncio.sleep(4)
        if title.endswith("faulty"):
            raise KeyError("price")
        if error := {"missing": Missing("price", "tea"), "garbled": Garbled("price"), "locked": Locked()}.get(title):
            raise error
        return item

class Shared:
    name = "mine"
    custom_settings = {"ITEM_PIPELINES": {Pipeline: 0}, "AUTOTHROTTLE_ENABLED": False, "DOWNLOAD_DELAY": 0}

    @classmethod
    def from_crawler(cls, crawler, *args, **kwargs):
        spider = super().from_crawler(crawler, *args, **kwargs)
        for each in (signals.item_scraped, signals.item_dropped, signals.item_error):
            crawler.signals.connect(spider.left, each)
        return spider

    def left(self, item, signal, exception=None):
        if item["title"].startswith("dies after"):
            if not Path("died").exists():
                Path("died").touch()
                os.kill(os.getpid(), 9)
        item["seen_by_handler"] = True
        if item["title"] != "locked":
            with open("signals", "a") as log:
                print(item["title"], item["secret"], signal is signals.item_scraped, repr(exception), file=log)

    def own_fields(self):
        return {"secret": "plain", "raw": 1, "pid": os.getpid()}
"""
LINKS = """
class Mine(Shared, LinksSpider):
    def parse(self, response):
        for record in super().parse(response):
            yield record | self.own_fields()
"""
PLAIN = """
class Mine(Shared, Spider):
    def __init__(self, start):
        super().__init__(start_urls=[start])

    def parse(self, response):
        yield {"title": response.css("title::text").get()} | self.own_fields()
        yield from response.follow_all(css="a")
"""


FILES = """
class Mine(LinksSpider):
    name = "mine"
    custom_settings = {"ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 0}, "FILES_STORE": "files"}

    def parse(self, response):
        for record in super().parse(response):
            yield record | {"file_urls": [response.url + "file"]}
"""


def begin(site, folder, spider, titles, workers, *options):
    site.routes["/"] = page(*(f"/{number}" for number in range(len(titles))), title="index")
    site.routes |= {f"/{number}": page(title=title) for number, title in enumerate(titles)}
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(SPIDER + spider)
    env = {"SCRAPY_SETTINGS_MODULE": "crawlerproj.settings"}
    command = ("runspider", "mine.py", "-a", f"start={site.url()}", "--workers", workers, *options)
    return start(*command, cwd=folder, env=env)


def crawl(*arguments):
    with begin(*arguments) as process:
        result = process.wait(60)
    assert result.code == 0, result.stderr
    return result


@pytest.mark.parametrize(
    ("spider", "title"),
    [
        (LINKS, "dies in the pipeline"),
        (LINKS, "dies after"),
        (LINKS, "dies after, faulty"),
        (PLAIN, "dies in the pipeline"),
        (PLAIN, "dies after"),
    ],
    ids=lambda value: {LINKS: "links", PLAIN: "plain"}.get(value),
)
def test_a_pipeline_that_drops_repeats_loses_no_item_of_a_dead_child(site, tmp_path, spider, title):
    titles = [title, *(f"tea {number}" for number in range(30))]
    result = crawl(site, tmp_path, spider, titles, 2)
    assert len(site.log.to(path="/0")) == 2
    assert Counter(item["title"] for item in result.records) == Counter(["index", *titles])
    assert {item["secret"] for item in result.records} == {"hidden"}


def test_what_a_pipeline_raises_and_has_changed_is_as_in_one_process(site, tmp_path):
    outcomes = []
    for workers in (1, 2):
        folder = tmp_path / str(workers)
        result = crawl(site, folder, LINKS, ["cancelled", "faulty", "missing", "garbled", "locked"], workers)
        written = sorted((it["title"], it["secret"], "raw" in it, it["seen_by_handler"]) for it in result.records)
        assert written == [(title, "hidden", False, True) for title in ("cancelled", "faulty", "index")]
        assert "own code failed on 2 URLs" in result.stderr
        outcomes.append(sorted((folder / "signals").read_text().splitlines()))
    assert outcomes[0] == outcomes[1]
    assert "missing hidden False Missing('tea lacks price')" in outcomes[0]


@pytest.mark.parametrize("spider", [LINKS, PLAIN], ids=["links", "plain"])
def test_a_pipelines_failure_on_an_item_of_a_dead_child_is_told(site, tmp_path, spider):
    result = crawl(site, tmp_path, spider, ["dies in the pipeline, faulty"], 2)
    assert "KeyError: 'price'" in result.stderr
    assert "own code failed on 1 URL" in result.stderr


def test_ctrl_c_waits_for_an_item_that_is_in_a_pipeline(site, tmp_path):
    with begin(site, tmp_path, LINKS, ["slow"], 2) as process:
        wait_until((tmp_path / "busy").exists)
        result = process.interrupt()
    assert [record["title"] for record in result.records] == ["index", "slow"]


def test_a_media_pipeline_gets_turns_at_the_crawled_host_and_its_files_outlast_ctrl_c(site, tmp_path):
    site.routes |= {f"/{name}file": Reply(body=b"tea") for name in ("", *range(12))}
    site.routes["/7file"] = [hang(), Reply(body=b"tea")]
    arguments = (site, tmp_path, FILES, ["tea"] * 12, 2, "-s", "JOBDIR=job", "-o", "records.jsonl")
    with begin(*arguments) as process:
        wait_until(lambda: site.log.to(path="/7file"), timeout=30)
        process.interrupt()
    crawl(*arguments)
    assert len({record["url"] for record in read_records(tmp_path / "records.jsonl") if record["files"]}) == 13
    assert site.log.peak_concurrency() <= 2


@pytest.mark.parametrize("workers", [1, 2])
def test_a_pipeline_that_fails_as_it_closes_fails_the_run(site, tmp_path, workers):
    with begin(site, tmp_path, f"Pipeline.close_spider = lambda self: 1 / 0{LINKS}", [], workers) as process:
        result = process.wait(60)
    assert result.code == 1
    assert "a pipeline failed as it closed: ZeroDivisionError" in result.stderr


def test_a_plain_spider_does_not_run_ahead_of_its_media_pipeline(site, tmp_path):
    spider = f"""{PLAIN}
    custom_settings = Shared.custom_settings | {{"ITEM_PIPELINES": {{"scrapy.pipelines.files.FilesPipeline": 0}}}}

    def parse(self, response):
        yield {{"title": "locked", "file_urls": [response.url.replace("127.0.0.1", "127.0.0.2") + "file"]}}
        yield from response.follow_all(css="a")
"""
    site.listen("127.0.0.2")
    site.routes |= {f"/{number}file": Reply(body=b"tea", delay=0.3) for number in range(300)}
    options = ("-s", "FILES_STORE=files", "-s", "CONCURRENT_REQUESTS=8")
    with begin(site, tmp_path, spider, ["tea"] * 300, 2, *options):
        wait_until(lambda: len(site.log.to(host="127.0.0.2")) >= 20)
        assert len(site.log.to(host="127.0.0.1")) < 80
