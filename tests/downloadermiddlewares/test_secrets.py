"""Passwords, secret headers and cookies reach the sites that they were meant for, and are stored nowhere."""

import json
from base64 import b64encode
from textwrap import dedent

import pytest

from tests.support.cli import crawl, run, start
from tests.support.dns import NameServer
from tests.support.redis_server import RedisServer
from tests.support.site import hang, page, redirect, status
from tests.support.tls import Authority

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
BOTH = {"authorization", "x-api-key"}
SECRETS = FAST | {"DEFAULT_REQUEST_HEADERS": json.dumps({"Authorization": "Bearer hunter1", "X-Api-Key": "hunter2"})}
HEAD = "import scrapy\nfrom crawlerproj.spiders.links import LinksSpider\n"


@pytest.fixture(params=["JOBDIR", "REDIS_URL"])
def store(request, tmp_path):
    """The setting that keeps a crawl, and the folder whose files then hold it."""
    if request.param == "JOBDIR":
        yield {"JOBDIR": tmp_path / "job"}, tmp_path / "job"
        return
    with RedisServer(aof=True) as redis:
        yield {"REDIS_URL": redis.url}, redis.folder


@pytest.fixture
def kept(store):
    return store[0]


@pytest.fixture
def names():
    with NameServer(lambda name: "127.0.0.1") as dns:
        yield {"DNS_SERVERS": dns.address, "ALLOW_PRIVATE_ADDRESSES": True}


@pytest.fixture
def start_spider(site, tmp_path):
    def start_spider(source, *arguments, **options):
        (tmp_path / "mine.py").write_text(HEAD + dedent(source).replace("PORT", str(site.port)))
        return start("runspider", tmp_path / "mine.py", *arguments, **options)

    return start_spider


@pytest.fixture
def run_spider(start_spider):
    return lambda *arguments, **options: start_spider(*arguments, **options).wait()


def heard(log):
    """Return the secret headers that each host got, which must be the same in all its requests."""
    by_host = {host: {frozenset(BOTH & r.headers.keys()) for r in log.to(host)} for host in log.hosts()}
    assert all(len(kinds) == 1 for kinds in by_host.values()), by_host
    return {host: kinds.pop() for host, kinds in by_host.items()}


def cookies(site):
    return {request.path: request.headers.get("cookie") for request in site.log.pages()}


def sets(*values):
    return [("Set-Cookie", value) for value in values]


def test_a_check_tells_outside_hosts_no_secret_and_keeps_accept(site):
    outside = site.url("/out", "127.0.0.2")
    site.routes |= {"/": page(outside, "/away", body='<img src="/i">'), "/away": redirect(outside + "2")}
    run("linkcheck", site.url(), settings=SECRETS)
    assert heard(site.log) == {"127.0.0.1": BOTH, "127.0.0.2": set()}
    assert all(request.headers["accept"].startswith("text/html") for request in site.log)


@pytest.mark.parametrize(
    "settings", [SECRETS, FAST | {"HTTPAUTH_USER": "u", "HTTPAUTH_PASS": "p", "HTTPAUTH_DOMAIN": "127.0.0.1"}]
)
def test_no_secret_follows_a_redirect_to_another_port_or_to_http(serve, tmp_path, settings):
    authority = Authority(tmp_path)
    context = authority.server_context("127.0.0.1")
    others = [serve({"/": page("/more")}), serve({"/": page("/more")}, tls=context)]
    first = serve({"/a": redirect(others[0].url()), "/b": redirect(others[1].url())}, tls=context)
    crawl(f"{first.url('/a')} {first.url('/b')}", settings=settings, env=authority.env)
    assert all("authorization" in request.headers for request in first.log)
    assert [(len(other.log), heard(other.log)) for other in others] == [(3, {"127.0.0.1": set()})] * 2


def test_a_start_takes_its_key_along_within_its_domain_only(site, names):
    site.routes |= {f"{a}/": redirect(site.url("/", b)) for a, b in [("a.test", "www.a.test"), ("b.test", "c.test")]}
    site.routes["/"] = page("/more")
    result = crawl(f"{site.url('/', 'a.test')} {site.url('/', 'b.test')}", settings=SECRETS | names)
    assert heard(site.log) == {"a.test": BOTH, "www.a.test": {"x-api-key"}, "b.test": BOTH, "c.test": set()}
    assert result.stderr.count("does not get the") == 1


@pytest.mark.parametrize("source", ["start", "seeds"])
def test_a_worker_that_joins_by_name_sends_them(site, names, kept, tmp_path, source):
    links = (site.url("/", host) for host in ("sub.a.test", "b.test"))
    site.routes |= {"a.test/": page("/1", *links), "sub.a.test/": page(site.url("/", "deep.a.test"))}
    (tmp_path / "seeds").write_text(site.url("/", "a.test"))
    given = f"start={site.url('/', 'a.test')}" if source == "start" else f"seeds={tmp_path / 'seeds'}"
    command, settings = ("crawl", "links", "-a", "crawl=shop"), SECRETS | names | kept
    first = settings | {"CLOSESPIDER_ITEMCOUNT": 1, "CONCURRENT_REQUESTS": 1, "DOWNLOAD_DELAY": 0.2}
    run(*command, "-a", given, "-a", "scope=domain", "-a", "check=true", settings=first)
    assert len(run(*command, settings=settings).records) >= 3
    key = {"x-api-key"}
    assert heard(site.log) == {"a.test": BOTH, "sub.a.test": key, "deep.a.test": key, "b.test": set()}


def test_a_spiders_own_start_gets_them_and_its_request_elsewhere_does_not(site, names, run_spider):
    site.routes["/"] = page("/more")
    source = """
        class Mine(LinksSpider):
            name = "mine"

            async def start(self):
                yield scrapy.Request("http://a.test:PORT/")

            def parse(self, response):
                yield from super().parse(response)
                yield response.request.replace(url="http://b.test:PORT/copy")
    """
    run_spider(source, settings=SECRETS | names)
    assert heard(site.log) == {"a.test": BOTH, "b.test": set()}
    assert site.log.to("a.test").paths() == ["/robots.txt", "/", "/more"]


def test_a_password_in_meta_stays_with_its_origin(site, run_spider):
    site.routes["/"] = redirect(site.url("/end", "127.0.0.2"))
    source = """
        class Mine(LinksSpider):
            name = "mine"

            async def start(self):
                yield scrapy.Request("http://127.0.0.1:PORT/", meta={"http_user": "u", "http_pass": "p"})
    """
    run_spider(source, settings=FAST)
    assert heard(site.log.pages()) == {"127.0.0.1": {"authorization"}, "127.0.0.2": set()}


def test_a_copied_request_stores_nothing_that_we_added(site, start_spider, kept, store):
    site.routes |= {"/copy": hang(), "/text": hang()}
    site.routes["/"] = lambda request: page() if "x-token" in request.headers else status(401)
    source = """
        class Token:
            def process_response(self, request, response):
                if response.status != 401:
                    return response
                copy = request.copy()
                copy.headers["X-Token"] = "own-token"
                copy.headers["Cookie"] += b"; mine=1"
                return copy

        class Mine(LinksSpider):
            name = "mine"
            custom_settings = {"DOWNLOADER_MIDDLEWARES": {Token: 600}}

            def parse(self, response):
                yield response.request.replace(url=response.urljoin("/copy"))
                yield response.follow("/text", headers=response.request.headers.to_unicode_dict())
    """
    settings = FAST | kept | {"DEFAULT_REQUEST_HEADERS": '{"X-Api-Key": "hunter2", "Cookie": "sid=hunter3"}'}
    url = site.url().replace("//", "//user:secret1@")
    with start_spider(source, "-a", f"start={url}", settings=settings | {"CONCURRENT_REQUESTS_PER_DOMAIN": 3}):
        site.wait_for_requests(5)
        stored = b"".join(path.read_bytes() for path in store[1].rglob("*") if path.is_file())
    assert sorted(site.log.pages().paths()) == ["/", "/", "/copy", "/text"]
    for request in site.log.pages():
        assert (request.headers["authorization"], request.headers["x-api-key"]) == ("Basic dXNlcjpzZWNyZXQx", "hunter2")
    assert all("sid=hunter3" in request.headers["cookie"] for request in site.log.to(path="/"))
    secrets = [b"Basic dXNlcjpzZWNyZXQx", b"hunter2", b"sid=hunter3"]
    assert b64encode(b"own-token") in stored
    assert [secret for secret in secrets if secret in stored or b64encode(secret)[:8] in stored] == []


def test_the_servers_cookie_replaces_the_users(site, kept):
    site.routes |= {
        "/": page("/1", headers=sets("z=1", "sid=new")),
        "/1": page("/2", headers=sets("sid=; Max-Age=0")),
        "/2": page(),
    }
    crawl(site.url(), settings=FAST | kept | {"DEFAULT_REQUEST_HEADERS": '{"Cookie": "sid=old; lang=en"}'})
    assert cookies(site) == {"/": "sid=old; lang=en", "/1": "sid=new; lang=en; z=1", "/2": "lang=en; z=1"}


def test_a_requests_own_cookie_holds_until_the_server_answers_it(site, run_spider):
    site.routes |= {"/": page(headers=sets("sid=first")), "/1": status(302, [("Location", "/2"), *sets("sid=last")])}
    source = """
        class Mine(LinksSpider):
            name = "mine"

            def parse(self, response):
                yield response.follow("/1", self.done, cookies={"sid": "own"})

            def done(self, response):
                pass
    """
    run_spider(source, "-a", f"start={site.url()}", settings=FAST)
    assert cookies(site) == {"/": None, "/1": "sid=own", "/2": "sid=last"}


def test_cookies_keep_their_order_of_creation_from_worker_to_worker(site, kept):
    site.routes |= {
        "/": page("/1", headers=sets("z=1", "gone=1", "m=1")),
        "/1": page("/2", headers=sets("a=1", "z=2", "gone=; Max-Age=0")),
        "/2": page("/x/3", headers=sets("gone=2", "deep=1; Path=/x")),
    }
    command, settings = ("crawl", "links", "-a", "crawl=shop", "-a", f"start={site.url()}"), FAST | kept
    run(*command, settings=settings | {"CLOSESPIDER_ITEMCOUNT": 2, "DOWNLOAD_DELAY": 0.2})
    assert run(*command, settings=settings).records
    assert cookies(site)["/x/3"] == "deep=1; z=2; m=1; a=1; gone=2"
