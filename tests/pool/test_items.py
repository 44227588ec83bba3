"""Feeds hold the same with `--workers` as without, whether a child sends an item's JSON line or its pickle."""

import gzip
import json

import pytest

from tests.support.cli import run
from tests.support.site import page

SPIDER = """
import dataclasses, datetime, decimal
from scrapy.extensions.feedexport import ItemFilter
from crawlerproj.output.exporters import JsonLinesExporter
from crawlerproj.spiders.links import LinksSpider

@dataclasses.dataclass
class Tea:
    name: str

class Named(ItemFilter):
    def accepts(self, item):
        return isinstance(item, dict) and "name" in item

class Wrapping(JsonLinesExporter):
    def export_item(self, item):
        super().export_item({"kind": type(item).__name__})

class Mine(LinksSpider):
    name = "mine"
    custom_settings = {"FEED_EXPORTERS": {"wrapping": Wrapping}}

    def parse(self, response):
        for record in super().parse(response):
            yield {"name": record["title"], "pair": (1, 2.5), "links": len(record["links"])}
        yield {"name": "odd", "day": datetime.date(2020, 1, 2), "price": decimal.Decimal("1.5"), "big": {3: 10**30}}
        yield Tea("green")
"""
FEEDS = {
    "plain": {"a.jsonl": {}},
    "batches and gzip": {"%(batch_id)d.jsonl": {"batch_item_count": 2}, "b.gz": {"postprocessing": ["GZIP"]}},
    "another encoding": {"a.jsonl": {"encoding": "ascii"}},
    "chosen fields": {"a.jsonl": {}, "b.jsonl": {"fields": ["name"]}},
    "item classes": {"a.jsonl": {"item_classes": ["builtins.dict"]}},
    "own filter": {"a.jsonl": {"item_filter": "mine.Named"}},
    "own exporter": {"a.jsonl": {"format": "wrapping"}},
    "csv too": {"a.jsonl": {}, "b.csv": {"format": "csv", "fields": ["name"]}},
}


@pytest.mark.parametrize("feeds", FEEDS.values(), ids=FEEDS)
def test_the_feeds_are_those_of_one_process(site, tmp_path, feeds):
    site.routes["/"] = page(title="thé \u2028 茶")
    (tmp_path / "mine.py").write_text(SPIDER)
    written = []
    for workers in (1, 2):
        folder = tmp_path / str(workers)
        chosen = json.dumps({f"{folder}/{name}": {"format": "jsonlines"} | it for name, it in feeds.items()})
        settings = {"FEEDS": chosen.replace("GZIP", "scrapy.extensions.postprocessing.GzipPlugin")}
        command = ("runspider", tmp_path / "mine.py", "-a", f"start={site.url()}", "--workers", workers)
        result = run(*command, settings=settings, env={"PYTHONPATH": tmp_path})
        assert result.code == 0, result.stderr
        opener = {".gz": gzip.decompress}
        written.append({file.name: opener.get(file.suffix, bytes)(file.read_bytes()) for file in folder.iterdir()})
    assert written[0] == written[1]
    assert all(written[0].values())


def test_an_item_that_is_only_written_as_a_json_line_is_never_pickled(site, tmp_path):
    site.routes["/"] = page()
    source = """
class Text(str):
    def __reduce_ex__(self, protocol):
        raise ValueError("no pickle")

class Mine(LinksSpider):
    name = "mine"

    def parse(self, response):
        yield {"name": Text("tea")}
"""
    (tmp_path / "mine.py").write_text(f"from crawlerproj.spiders.links import LinksSpider\n{source}")
    command = ("runspider", tmp_path / "mine.py", "-a", f"start={site.url()}", "--workers", 2)
    assert run(*command).records == [{"name": "tea"}]
    as_csv = run(*command, "-o", tmp_path / "records.csv")
    assert as_csv.code == 1
    assert "cannot pass an item to its parent: ValueError" in as_csv.stderr
