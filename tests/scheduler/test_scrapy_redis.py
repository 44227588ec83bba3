"""scrapy-redis's settings and methods, as code that was written for it uses them."""

import json

import pytest
from scrapy import Request
from scrapy.settings import Settings

from crawlerproj.scheduler.scrapy_redis import RedisDupeFilter, RedisScheduler
from tests.support.cli import crawl, run, start_crawl
from tests.support.redis_server import RedisServer
from tests.support.site import page

HEAD = """
import json, sys
from scrapy import Request, signals
from crawlerproj.scheduler.scrapy_redis import RedisDupeFilter, RedisScheduler

def tell(**facts):
    print("FACTS", json.dumps(facts), file=sys.stderr)
"""


@pytest.fixture
def redis():
    with RedisServer() as server:
        yield server


@pytest.fixture
def with_code(redis, tmp_path):
    """`with_code(source, NAME=…)` gives the options of a shared crawl that can import `own`."""

    def options(source, **settings):
        (tmp_path / "own.py").write_text(HEAD + source)
        return {"settings": {"REDIS_URL": redis.url} | settings, "env": {"PYTHONPATH": tmp_path}}

    return options


def facts(result):
    return [json.loads(line[6:]) for line in result.stderr.splitlines() if line.startswith("FACTS ")]


def test_its_own_classes_and_keys_in_the_settings_give_a_shared_crawl(site, redis):
    site.routes |= {"/": page("/a"), "/a": page()}
    settings = {
        "REDIS_URL": redis.url,
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "SCHEDULER_QUEUE_KEY": "%(spider)s:requests",
    }
    result = crawl(site.url(), settings=settings)
    assert (len(result.records), "WARNING" in result.stderr) == (2, False)
    status = run("status", "--crawl", "links:requests", "--json", settings={"REDIS_URL": redis.url})
    assert json.loads(status.stdout)["done"] == 2


def test_request_fingerprint_decides_what_is_the_same_for_all_workers(serve, with_code):
    site = serve(
        lambda request: page(*(f"/{n}?session={request.connection}{request.path[1:2]}" for n in range(9)), delay=0.2)
    )
    source = """
class WithoutQuery(RedisDupeFilter):
    def request_fingerprint(self, request):
        return super().request_fingerprint(request.replace(url=request.url.partition("?")[0]))
"""
    options = with_code(source, DUPEFILTER_CLASS="own.WithoutQuery")
    workers = [start_crawl(site.url(), "-a", "crawl=both", **options) for _ in range(2)]
    assert sum(len(worker.wait().records) for worker in workers) == 10
    assert sorted(path.partition("?")[0] for path in site.log.pages().paths()) == ["/", *(f"/{n}" for n in range(9))]


def test_request_seen_is_asked_about_links_and_the_summary_counts_what_it_drops(site, with_code):
    site.routes["/"] = page("/keep", "/drop")
    source = """
class Choosy(RedisDupeFilter):
    def request_seen(self, request):
        return "drop" in request.url or super().request_seen(request)
"""
    result = crawl(site.url(), **with_code(source, DUPEFILTER_CLASS="own.Choosy"))
    assert site.log.pages().paths() == ["/", "/keep"]
    assert "1 that DUPEFILTER_CLASS had seen" in result.stderr


def test_the_public_methods_answer_for_the_crawl(site, with_code):
    site.routes |= {"/": page(*(f"/{number}" for number in range(5)))}
    source = """
class Watched(RedisScheduler):
    def next_request(self):
        request = super().next_request()
        if request and request.url.endswith("/0"):
            other, seen = Request("http://other.test/"), self.df.request_seen
            tell(queued=len(self), pending=self.has_pending_requests(), ping=self.server.ping())
            tell(crawled=seen(request), first=seen(other), second=seen(other), shared=self.server.scard("links:marks"))
            self.df.clear()
            tell(cleared=not seen(other))
        return request

    def close(self, reason):
        tell(enqueued=self.stats.get_value("scheduler/enqueued/redis"))
        return super().close(reason)
"""
    settings = {"CONCURRENT_REQUESTS": 1, "SCHEDULER_DUPEFILTER_KEY": "%(spider)s:marks"}
    result = crawl(site.url(), **with_code(source, SCHEDULER="own.Watched", **settings))
    assert facts(result) == [
        {"queued": 4, "pending": True, "ping": True},
        {"crawled": True, "first": False, "second": True, "shared": 1},
        {"cleared": True},
        {"enqueued": 6},
    ]
    assert len(result.by_url) == 6


@pytest.mark.parametrize("is_shared", [False, True], ids=["embedded", "redis"])
def test_marks_tell_requests_apart_drop_no_link_and_end_with_the_crawl(site, with_code, is_shared):
    site.routes["/"] = page("/marked")
    source = """
from crawlerproj.scheduler.embedded import FrontierScheduler

class Marking(%s):
    def next_request(self):
        request = super().next_request()
        if request and request.url.endswith("/"):
            posts = [Request(request.url, method="POST", body=body) for body in ("1", "2", "1")]
            tell(seen=[self.df.request_seen(each) for each in [*posts, Request(request.url + "marked")]])
        return request
""" % ("RedisScheduler" if is_shared else "FrontierScheduler")
    options = with_code(source, SCHEDULER="own.Marking")
    if not is_shared:
        del options["settings"]["REDIS_URL"]
    for _ in range(2):
        result = crawl(site.url(), **options)
        assert facts(result)[0] == {"seen": [False, False, True, False]}
        assert len(result.records) == 2


def test_from_settings_gives_scrapy_redis_s_own_classes(redis):
    settings = Settings({"REDIS_URL": redis.url, "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter"})
    assert RedisScheduler.from_settings(settings).server.ping()
    dupefilter = RedisDupeFilter.from_settings(settings)
    assert [dupefilter.request_seen(Request("http://a.test/")) for _ in range(2)] == [False, True]


@pytest.mark.parametrize(
    ("body", "records"),
    [
        ("def open(self, spider):\n        self.persist = False\n        return super().open(spider)", 4),
        (
            "def next_request(self):\n        request = super().next_request()\n"
            "        if request and request.url.endswith('/a'):\n            self.flush()\n        return request",
            2,
        ),
    ],
    ids=["persist", "flush"],
)
def test_the_scheduler_can_delete_the_crawl(site, redis, with_code, body, records):
    site.routes["/"] = page("/a", "/b", "/c")
    options = with_code(f"class Own(RedisScheduler):\n    {body}\n", SCHEDULER="own.Own", CONCURRENT_REQUESTS=1)
    result = crawl(site.url(), **options)
    assert (result.code, len(result.records)) == (0, records)
    with redis.client() as client:
        assert client.keys() == []


def test_signal_handlers_see_only_real_requests(site, with_code):
    site.routes |= {"/": page("/a"), "/a": page()}
    source = """
class Listener:
    @classmethod
    def from_crawler(cls, crawler):
        for signal in (signals.request_scheduled, signals.request_dropped, signals.response_received):
            crawler.signals.connect(lambda request: tell(url=request.url), signal, weak=False)
        return cls()
"""
    result = crawl(site.url(), **with_code(source, EXTENSIONS='{"own.Listener": 0}'))
    assert [fact["url"] for fact in facts(result)] == [site.url(path) for path in ("/robots.txt", "/", "/a")]
