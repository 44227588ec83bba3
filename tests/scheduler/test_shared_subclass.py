"""A subclass's requests can be made by one worker and answered in another."""

from tests.support.cli import start
from tests.support.site import hang, page, text

SPIDER = """
import scrapy

from crawlerproj.spiders.links import LinksSpider


class Shop(LinksSpider):
    name = "shop"

    def parse(self, response):
        yield from super().parse(response)
        yield scrapy.Request(response.urljoin("/price"), self.parse_price, cb_kwargs={"sizes": (1, 2)})

    def parse_price(self, response, sizes):
        yield {"url": response.url, "price": response.text, "sizes": repr(sizes)}
"""


def test_a_callback_runs_in_a_worker_that_did_not_make_the_request(site, crew, tmp_path):
    site.routes |= {"/": page(), "/price": [hang(), text("3")]}
    (tmp_path / "shop.py").write_text(SPIDER)
    command = ("runspider", tmp_path / "shop.py", "-a", "crawl=shop")
    maker = start(*command, "-a", f"start={site.url()}", settings=crew.settings)
    site.wait_for_requests(3)
    heir = start(*command, settings=crew.settings)
    assert [record["url"] for record in maker.interrupt().records] == [site.url()]
    assert heir.wait().records == [{"url": site.url("/price"), "price": "3", "sizes": "(1, 2)"}]
