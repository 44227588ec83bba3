"""1,000 hosts with a delay of 1 s each: the share of the allowed rate that a crawl reaches."""

from contextlib import nullcontext

from tests.benchmark.crawlers import UNTHROTTLED, crawl_links
from tests.benchmark.figures import Figures, Target, table
from tests.benchmark.small_hosts import SmallHosts
from tests.benchmark.usage import measure
from tests.support.redis_server import RedisServer

PACKAGES = {"redis-server"}

_DELAY = 1.0


def run(bench):
    hosts, pages = bench.size((1000, 15), (100, 3))
    # With robots.txt a host gets one request more than it has pages, and so has as many gaps as pages.
    delays_need = pages * _DELAY
    rows, targets = [], []
    for name, frontier in (("embedded", nullcontext), ("on Redis", RedisServer)):
        cpu_needs = _crawl(bench, frontier, hosts, pages, delay=0).busy_seconds()
        delayed = _crawl(bench, frontier, hosts, pages, delay=_DELAY)
        took = delayed.busy_seconds()
        rows.append([name, f"{len(delayed.log):,}", *(f"{s:.1f} s" for s in (delays_need, cpu_needs, took))])
        targets += [
            Target(f"Share of the allowed rate, {name}", max(delays_need, cpu_needs) / took, 0.8, 0.95, form="{:.0%}"),
            Target(f"Shortest gap at any host, {name}", min(delayed.log.gaps()), _DELAY, form="{:.3f} s"),
        ]
    header = [f"{hosts:,} hosts", "Requests", "The delays need", "With no delay", "With the delay"]
    return Figures([table(header, rows)], targets)


def _crawl(bench, frontier, hosts, pages, delay):
    settings = UNTHROTTLED | {"DOWNLOAD_DELAY": delay}
    with frontier() as redis, SmallHosts(hosts, pages) as site:
        measure(crawl_links({"start": site.starts}, bench.scratch / "records.jsonl", settings, redis and redis.url))
    site.require_each_page_once()
    return site
