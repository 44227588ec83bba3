"""From the command line: each setting does what it says, or the run names it."""

from textwrap import dedent

import pytest

from crawlerproj.config.no_effect import BY_NAME
from tests.support.cli import crawl, run, start_crawl, wait_until
from tests.support.redis_server import RedisServer
from tests.support.site import hang, page


def warnings_of(result):
    return [line.partition(": ")[2] for line in result.stderr.splitlines() if line.lower().startswith("warning: ")]


@pytest.fixture
def home(site):
    site.routes["/"] = page()
    return site.url()


def test_each_setting_with_no_effect_gets_one_line(home):
    settings = dict.fromkeys(BY_NAME, 1) | {"METAREFRESH_ENABLED": False, "CRAWLSPIDER_FOLLOW_LINKS": False}
    settings |= {"HTTPERROR_ALLOW_ALL": False, "HTTPERROR_ALLOWED_CODES": 404, "REFERRER_POLICIES": '{"a": "b"}'}
    settings |= dict.fromkeys(("DNS_RESOLVER", "TWISTED_DNS_RESOLVER"), "scrapy.resolver.CachingHostnameResolver")
    del settings["SCHEDULER_DEBUG"]
    result = crawl(home, settings=settings)
    assert (result.code, len(result.records)) == (0, 1)
    assert sorted(line.split()[1] for line in warnings_of(result) if " has no effect: " in line) == sorted(settings)


def test_what_holds_anyway_or_has_its_component_gets_none(home):
    settings = {"REFERER_ENABLED": False, "METAREFRESH_ENABLED": True, "DEPTH_PRIORITY": 0, "MEMUSAGE_ENABLED": 0}
    settings["SPIDER_MIDDLEWARES"] = '{"scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": 50}'
    assert warnings_of(crawl(home, settings=settings | {"HTTPERROR_ALLOWED_CODES": 404})) == []


def test_a_setting_that_another_overrules_is_named(home):
    settings = {"SCHEDULER_FLUSH_ON_START": True, "TRAPS_ENABLED": False, "URLLENGTH_LIMIT": 50, "DEPTH_LIMIT": 1}
    settings["DOWNLOADER_MIDDLEWARES"] = '{"scrapy.downloadermiddlewares.retry.RetryMiddleware": null}'
    settings["DOWNLOAD_SLOTS"] = '{"a.test": {"dealy": 1}}'
    settings["WARC_MAX_SIZE"] = 5
    lines = warnings_of(crawl(home, "-a", "depth=2", settings=settings))
    named = ["DEPTH_LIMIT", "SCHEDULER_FLUSH_ON_START", "WARC_MAX_SIZE", "URLLENGTH_LIMIT", "RETRY_ENABLED", "dealy"]
    assert all(name in line for name, line in zip(named, lines, strict=True))


def test_an_unknown_name_is_told_before_the_crawl_ends(site):
    site.routes["/"] = hang()
    with start_crawl(site.url(), settings={"download_delay": 1, "COLOUR": "red"}) as process:
        wait_until(lambda: "COLOUR" in process.stderr)
        assert warnings_of(process) == [
            "unknown setting 'download_delay'; did you mean DOWNLOAD_DELAY?",
            "unknown setting 'COLOUR', which nothing has read",
        ]


def test_a_projects_own_settings_make_no_noise(home, tmp_path):
    (tmp_path / "scrapy.cfg").write_text("[settings]\ndefault = theirs\n")
    module = "from crawlerproj.settings import *\nSPIDER_MODULES = ['mine']\nSHOP = DEPTH_LIMT = retry_times = 1"
    (tmp_path / "theirs.py").write_text(module)
    source = """
        from crawlerproj.spiders.links import LinksSpider

        class Mine(LinksSpider):
            name = "mine"
            custom_settings = {"CURRENCY": "EUR", "DEPTH_PRIORITY": 1, "USER_AGENTS": []}

            @classmethod
            def from_crawler(cls, crawler, **arguments):
                cls.early = crawler.settings["EARLY"], crawler.settings.getlist("USER_AGENTS")
                return super().from_crawler(crawler, **arguments)

            def parse(self, response):
                yield {"late": self.settings.getint("LATE")}
    """
    (tmp_path / "mine.py").write_text(dedent(source))
    result = run("crawl", "mine", "-a", f"start={home}", cwd=tmp_path, settings={"EARLY": 1, "LATE": 2, "NEVER": 3})
    assert result.records == [{"late": 2}]
    named = [line.split(" has ")[0].split(";")[0].split(",")[0].split()[-1] for line in warnings_of(result)]
    assert named == ["DEPTH_PRIORITY", "'DEPTH_LIMT'", "'retry_times'", "'NEVER'"]


@pytest.mark.parametrize("command", ["linkcheck", "fetch", "report", "status", "reset", "seed", "settings"])
def test_other_commands_name_a_mistyped_setting(home, command):
    result = run(command, *([home] if command in ("linkcheck", "fetch") else []), settings={"REDIS_ULR": "x"})
    assert "unknown setting 'REDIS_ULR'; did you mean REDIS_URL?" in warnings_of(result)


def test_a_spider_that_is_not_on_the_frontier_names_the_frontiers_settings(home):
    assert "setting HOST_WAIT_MAX has no effect" in run("fetch", home, settings={"HOST_WAIT_MAX": 1}).stderr


def test_the_settings_command_shows_a_crawls_defaults():
    assert run("settings", "--get", "DOWNLOAD_DELAY").stdout == "0.25\n"


@pytest.mark.parametrize(
    "settings",
    [
        {"SCHEDULER": "scrapy.core.scheduler.Scheduler"},
        {"SCHEDULER": "scrapy_redis.scheduler.Scheduler"},
        {"SCHEDULER": "crawlerproj.scheduler.embedded.FrontierScheduler", "REDIS_URL": "redis://127.0.0.1:1"},
        {"SCHEDULER": ""},
        {"DOWNLOADER": "scrapy.core.downloader.Downloader"},
        {"DUPEFILTER_CLASS": "no.Such"},
        {"DOWNLOAD_TLS_MIN_VERSION": "1.2"},
        {"DOWNLOAD_TLS_MIN_VERSION": "TLSv1.3", "DOWNLOAD_TLS_MAX_VERSION": "TLSv1.2"},
        {"DOWNLOADER_CLIENT_TLS_CIPHERS": "NONE-SUCH"},
        {"DEFAULT_REQUEST_HEADERS": "[1]"},
        {"LOG_STDOUT": "maybe"},
    ],
    ids=str,
)
def test_what_cannot_work_is_refused_in_one_line(site, settings):
    result = crawl(site.url(), settings=settings)
    (line,) = result.stderr.splitlines()
    assert (result.code, site.log) == (2, [])
    assert f"setting {next(iter(settings))} " in line


def test_a_foreign_dupefilter_and_a_folder_are_named_on_redis(home, tmp_path):
    with RedisServer() as redis:
        settings = {"DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter", "JOBDIR": tmp_path}
        result = crawl(home, settings=settings | {"REDIS_URL": redis.url})
    assert (result.code, len(result.records)) == (0, 1)
    assert [line.split()[1] for line in warnings_of(result)] == list(settings)


def test_compression_can_be_turned_off_and_statistics_on(site, home):
    result = crawl(home, "-L", "INFO", settings={"COMPRESSION_ENABLED": False, "DOWNLOADER_STATS": True})
    assert {request.headers["accept-encoding"] for request in site.log} == {"identity"}
    assert "'downloader/response_status_count/200': 1" in result.stderr


def test_scrapys_cache_answers_a_second_crawl(site, home, tmp_path):
    runs = [crawl(home, settings={"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": tmp_path}) for _ in range(2)]
    assert [result.by_url[home]["status"] for result in runs] == [200, 200]
    assert site.log.pages().paths() == ["/"]


def test_without_a_reactor_the_network_settings_still_hold(home):
    result = crawl(home, settings={"TWISTED_REACTOR_ENABLED": False, "ALLOW_PRIVATE_ADDRESSES": False})
    assert result.by_url[home]["error"] == "private_address"
