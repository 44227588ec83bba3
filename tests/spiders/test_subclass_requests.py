"""What a subclass's requests and pipelines can do as in stock Scrapy."""

import json

from tests.addon.shop_site import ShopRoutes
from tests.support.site import page


def own_items(result):
    assert result.code == 0, result.stderr
    items = [record for record in result.records if "fetched_at" not in record]
    return sorted(items, key=lambda item: json.dumps(item, sort_keys=True))


def test_items_travel_and_what_cannot_be_stored_runs_here(site, frontier, run_spider):
    site.routes = ShopRoutes(site)
    source = """
        class Tea(scrapy.Item):
            name = scrapy.Field()

        class Mine(LinksSpider):
            name = "mine"

            def parse(self, response):
                yield response.follow("/echo/1", self.show, cb_kwargs={"tea": Tea(name="green")})
                yield response.follow("/echo/2", lambda response: self.show(response, "lambda"))
                yield response.follow("/moved", self.show, cb_kwargs={"tea": ...})
                yield response.follow("/private", lambda response: {"type": "forbidden"})

            def show(self, response, tea):
                yield {"type": type(tea).__name__, "hops": len(response.meta.get("redirect_urls", ()))}
    """
    result = run_spider(source, settings=frontier)
    assert {item["type"]: item["hops"] for item in own_items(result)} == {"Tea": 0, "str": 0, "ellipsis": 2}
    assert result.stderr.count("cannot be stored") == 1


def test_two_logins_stay_apart(site, frontier, run_spider):
    site.routes = ShopRoutes(site)
    source = """
        class Mine(LinksSpider):
            name = "mine"

            async def start(self):
                for user in ("ann", "bob"):
                    options = {"meta": {"cookiejar": user}, "dont_filter": True, "callback": self.inside}
                    yield scrapy.FormRequest("SITE/login", formdata={"user": user}, **options)

            def inside(self, response):
                user = response.meta["cookiejar"]
                yield response.follow(f"/echo/{user}", self.show, meta={"cookiejar": user})

            def show(self, response):
                yield {response.meta["cookiejar"]: response.json()["headers"]["cookie"]}
    """
    items = own_items(run_spider(source, start=False, settings=frontier))
    assert items == [{"ann": "session=ann"}, {"bob": "session=bob"}]


def test_error_pages_other_domains_priorities_and_repeats(site, run_spider):
    site.routes = ShopRoutes(site)
    source = """
        class Mine(LinksSpider):
            name = "mine"
            allowed_domains = ["127.0.0.1"]

            async def start(self):
                for _ in range(3):
                    yield scrapy.Request("SITE/echo/start", self.show, dont_filter=True)
                yield scrapy.Request("SITE/")

            def parse(self, response):
                yield response.follow("/missing", self.show, errback=self.failed)
                yield response.follow("SITE/echo/other".replace("127.0.0.1", "127.0.0.2"), self.show)
                yield from (response.follow(f"/slow/{n}", self.show, priority=n) for n in (1, 3, 2))

            def show(self, response):
                yield {"path": response.json()["path"]}

            def failed(self, failure):
                yield {"status": failure.value.response.status}
    """
    items = own_items(run_spider(source, start=False, settings={"CONCURRENT_REQUESTS": 1}))
    paths = [*["/echo/start"] * 3, "/slow/1", "/slow/2", "/slow/3"]
    assert items == [*({"path": path} for path in paths), {"status": 404}]
    assert [path for path in site.log.paths() if "slow" in path] == ["/slow/3", "/slow/2", "/slow/1"]


def test_referer_and_meta_refresh(site, run_spider):
    site.routes = ShopRoutes(site)
    source = """
        class Mine(LinksSpider):
            name = "mine"

            def parse(self, response):
                yield from (response.follow(path, self.show) for path in ("/echo/1", "/refresh"))

            def show(self, response):
                yield {response.json()["path"]: response.json()["headers"]["referer"]}
    """
    assert own_items(run_spider(source)) == [{"/echo/1": site.url()}, {"/echo/refreshed": site.url("/refresh")}]


def test_a_bad_item_costs_only_itself(site, run_spider):
    site.routes |= {"/": page("/a"), "/a": page()}
    source = """
        class Pipeline:
            def process_item(self, item):
                if item["own"] == "SITE/":
                    raise ValueError("bad")
                return item

        class Mine(LinksSpider):
            name = "mine"
            custom_settings = {"ITEM_PIPELINES": {Pipeline: 1}}

            def parse(self, response):
                yield from super().parse(response)
                yield {"own": response.url}
    """
    result = run_spider(source)
    assert (own_items(result), len(result.records)) == ([{"own": site.url("/a")}], 3)
    assert "The spider's own code failed on 3 URLs" in result.stderr


def test_images_keep_robots_txt_and_the_delay(site, frontier, run_spider, tmp_path):
    site.routes = ShopRoutes(site)
    source = """
        class Mine(LinksSpider):
            name = "mine"
            custom_settings = {"ITEM_PIPELINES": {"scrapy.pipelines.images.ImagesPipeline": 1}}

            def parse(self, response):
                paths = ["/photo/1", "/photo/2", "/photo/3", "/private/photo"]
                yield {"image_urls": list(map(response.urljoin, paths))}
    """
    settings = frontier | {"IMAGES_STORE": tmp_path / "images", "DOWNLOAD_DELAY": 0.1}
    (item,) = own_items(run_spider(source, settings=settings))
    assert len(item["images"]) == 3
    assert sorted(site.log.paths()) == ["/", "/photo/1", "/photo/2", "/photo/3", "/robots.txt"]
    assert min(site.log.gaps()) >= 0.1
