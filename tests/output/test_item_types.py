"""A spider's own items, of every type that itemadapter reads, by themselves and inside each other."""

import json
from itertools import product
from xml.etree import ElementTree

from tests.extensions.test_feed_formats import feeds, parsed
from tests.output.bulk_server import BulkServer
from tests.support.cli import run
from tests.support.site import page

SPIDER = r"""
import dataclasses, typing, attrs, pydantic, scrapy
from crawlerproj.spiders import links

class Item(scrapy.Item):
    url, inner, many = scrapy.Field(), scrapy.Field(), scrapy.Field()
    price = scrapy.Field(serializer=str)

@dataclasses.dataclass
class Data:
    url: str
    inner: typing.Any
    many: list

    def __post_init__(self):
        self.not_a_field = 1

@attrs.define
class Attrs:
    url: str
    inner: typing.Any
    many: list

class Model(pydantic.BaseModel):
    url: str
    inner: typing.Any
    many: list

class Items(links.LinksSpider):
    name = "items"

    def parse(self, response):
        kinds = (dict, Item, Data, Attrs, Model)
        for outer in kinds:
            for kind in kinds:
                inner = kind(url="a\x1b", inner="b", many=["c"])
                yield outer(url=f"{outer.__name__} {kind.__name__}", inner=inner, many=[inner])
        yield Item(url="priced", price=5)
"""
INNER = {"url": "a\x1b", "inner": "b", "many": ["c"]}
URLS = list(map(" ".join, product(("dict", "Item", "Data", "Attrs", "Model"), repeat=2)))


def from_xml(element):
    if len(element) and element[0].tag == "value":
        return list(map(from_xml, element))
    return {child.tag: from_xml(child) for child in element} or element.text.replace(r"\x1b", "\x1b")


def test_every_feed_and_a_sink_get_the_same_fields(site, serve, tmp_path):
    site.routes["/"], server = page(), BulkServer()
    (tmp_path / "items.py").write_text(SPIDER)
    names = {f"a.{form}": {} for form in ("jsonl", "json", "xml", "csv")} | {"few.csv": {"fields": list(INNER)}}
    settings = {"FEEDS": feeds(tmp_path, names), "ELASTICSEARCH_URL": serve(server).url("/pages")}
    result = run("runspider", tmp_path / "items.py", "-a", f"start={site.url()}", settings=settings)
    assert result.code == 0, result.stderr

    found = {name: parsed((tmp_path / name).read_bytes(), name.partition(".")[2]) for name in names}
    found["a.xml"] = map(from_xml, ElementTree.parse(tmp_path / "a.xml").getroot())
    found["a.csv"] = [{"url": row["url"]} | json.loads(row["other"]) for row in found["a.csv"]]
    found["few.csv"] = [row | {n: json.loads(row[n]) for n in ("inner", "many") if row[n]} for row in found["few.csv"]]
    found["sink"] = server.records()
    # A field's serializer is for feeds, as in Scrapy.
    priced = {"few.csv": {"inner": "", "many": ""}, "sink": {"price": 5}}
    for name, items in found.items():
        expected = {url: {"inner": INNER, "many": [INNER]} for url in URLS} | {
            "priced": priced.get(name, {"price": "5"})
        }
        assert {item.pop("url"): item for item in items} == expected, name
