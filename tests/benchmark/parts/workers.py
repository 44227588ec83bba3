"""Two workers against one, in wall time, on hosts that answer in 100 ms."""

from statistics import median

from tests.benchmark.crawlers import CONCURRENCY, UNTHROTTLED, crawl_links
from tests.benchmark.figures import Figures, Target, table
from tests.benchmark.small_hosts import SmallHosts
from tests.benchmark.usage import measure_together
from tests.support.redis_server import RedisServer

PACKAGES = {"redis-server"}

_HOSTS = 48


def run(bench):
    pages = bench.size(100, 15)
    runs = {1: [], 2: []}
    for _ in range(bench.size(3, 1)):
        for workers, times in runs.items():
            times.append(_crawl(bench, workers, pages))
    walls = {workers: median(wall for wall, _ in times) for workers, times in runs.items()}
    rows = [
        [str(workers), f"{_HOSTS * pages:,}", f"{walls[workers]:.1f} s", f"{median(busy for _, busy in times):.1f} s"]
        for workers, times in runs.items()
    ]
    header = ["Workers", "Pages", "Wall time", "First request to last"]
    return Figures([table(header, rows)], [Target("Two workers against one", walls[1] / walls[2], 1.7, 2)])


def _crawl(bench, workers, pages):
    settings = UNTHROTTLED | {"CONCURRENT_REQUESTS": CONCURRENCY}
    with RedisServer() as redis, SmallHosts(_HOSTS, pages, latency=0.1) as hosts:
        arguments = {"start": hosts.starts, "crawl": "benchmark"}
        outputs = [bench.scratch / f"worker-{number}.jsonl" for number in range(workers)]
        usages = measure_together([crawl_links(arguments, output, settings, redis.url) for output in outputs])
    hosts.require_each_page_once()
    return max(usage.started + usage.wall for usage in usages) - usages[0].started, hosts.busy_seconds()
