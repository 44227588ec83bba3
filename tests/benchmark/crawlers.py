"""The crawlers that are compared, and the command line of each."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.benchmark.bench import Bench
from tests.benchmark.tools import PEERS, build_go, peer_program
from tests.benchmark.usage import Command
from tests.support.cli import ROOT, SCRAPY, setting_options

CONCURRENCY = 32
_CONCURRENT = {"CONCURRENT_REQUESTS": CONCURRENCY, "CONCURRENT_REQUESTS_PER_DOMAIN": CONCURRENCY}
#: All that the benchmark changes in this crawler, with the concurrency.
UNTHROTTLED = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": 0, "DEPTH_LIMIT": 0}
_STOCK = {"LOG_LEVEL": "INFO", "TELNETCONSOLE_ENABLED": 0, "REMOTE_CONTROL_ENABLED": 0, **_CONCURRENT}
_SCRAPY_REDIS = {
    "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
    "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
}


@dataclass(frozen=True)
class Crawler:
    name: str
    #: From the start URL, the output file, and the URL of a Redis if it uses one.
    command: Callable[[str, Path, str | None], Command]
    uses_redis: bool = False
    #: Ours must fetch and record each page exactly once. A peer need only fetch each.
    ours: bool = False
    slow: bool = False


def crawl_links(arguments: dict, output: Path, settings: dict, redis_url: str | None = None) -> Command:
    options = [word for name, value in arguments.items() for word in ("-a", f"{name}={value}")]
    options += setting_options(settings | ({"REDIS_URL": redis_url} if redis_url else {}))
    return Command([*SCRAPY, "crawl", "links", *options, "-o", output], cwd=ROOT)


def _crawlerproj(url: str, output: Path, redis_url: str | None) -> Command:
    return crawl_links({"start": url}, output, UNTHROTTLED | _CONCURRENT, redis_url)


def _crawlee(url: str, output: Path, _: None) -> Command:
    return Command([peer_program("python"), PEERS / "crawlee_parsel.py", url, output, CONCURRENCY], cwd=output.parent)


def _wget2(url: str, output: Path, _: None) -> Command:
    options = ["--recursive", "--level=0", f"--max-threads={CONCURRENCY}", "--delete-after", "--quiet"]
    stateless = ["--no-hsts", "--no-hpkp", "--no-ocsp", "--no-netrc"]
    # It exits with 8 when a link is broken.
    return Command(["wget2", *options, *stateless, url], cwd=output.parent, good_codes=(0, 8))


EMBEDDED = Crawler("crawlerproj", _crawlerproj, ours=True)
ON_REDIS = Crawler("crawlerproj on Redis", _crawlerproj, uses_redis=True, ours=True)
CRAWLEE = Crawler("Crawlee", _crawlee, slow=True)
WGET2 = Crawler("wget2", _wget2)
STOCK_SCRAPY, GO = "Stock Scrapy", "Go crawler"


def stock_scrapy(bench: Bench, uses_redis: bool = False, with_addon: bool = False) -> Crawler:
    source = bench.baselines / "stock_spider.py" if bench.baselines else PEERS / "stock_scrapy.py"
    spider = shutil.copy(source, bench.scratch)  # Importing it leaves byte code beside it.

    def command(url: str, output: Path, redis_url: str | None) -> Command:
        options = setting_options(_STOCK | ({**_SCRAPY_REDIS, "REDIS_URL": redis_url} if redis_url else {}))
        options += setting_options({"ADDONS": '{"crawlerproj.addon.Addon": 0}'} if with_addon else {})
        words = [*SCRAPY, "runspider", spider, "-a", f"url={url}", *options, "-O", output]
        return Command(words, cwd=output.parent)

    names = ("Add-on", "Add-on on Redis") if with_addon else (STOCK_SCRAPY, "Stock scrapy-redis")
    return Crawler(names[uses_redis], command, uses_redis, slow=True)


def go_crawler(bench: Bench) -> list[Crawler]:
    """A list of one, or of none where Go is not at hand."""
    program = build_go(bench.baselines / "go_crawler.go" if bench.baselines else PEERS / "plain.go", bench.scratch)
    if program is None:
        return []
    return [Crawler(GO, lambda url, output, _: Command([program, url], cwd=output.parent, stdout=output))]
