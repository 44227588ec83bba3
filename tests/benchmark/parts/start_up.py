"""The time from the command to its first request."""

from statistics import median

from tests.benchmark.bench import require
from tests.benchmark.crawlers import crawl_links
from tests.benchmark.figures import Figures, Target
from tests.benchmark.usage import measure
from tests.support.redis_server import RedisServer
from tests.support.site import Site, page

PACKAGES = {"redis-server"}


def run(bench):
    with RedisServer() as redis:
        times = {"embedded": _first_request(bench, None), "on Redis": _first_request(bench, redis.url)}
    targets = [
        Target(f"Command to first request, {name}", seconds, 1.5, 0.7, form="{:.2f} s", at_most=True)
        for name, seconds in times.items()
    ]
    return Figures([], targets)


def _first_request(bench, redis_url):
    times = []
    for _ in range(1 + bench.size(7, 1)):
        with Site({"/": page()}) as site:
            usage = measure(crawl_links({"start": site.url()}, bench.scratch / "records.jsonl", {}, redis_url))
        require(site.log.paths() == ["/robots.txt", "/"], f"the crawl requested {site.log.paths()}")
        times.append(site.log[0].arrived - usage.started)
    return median(times[1:])  # The first run compiles byte code.
