"""The same CrawlSpider with and without the add-on, alone and on Redis."""

from tests.benchmark import sites
from tests.benchmark.crawlers import stock_scrapy
from tests.benchmark.figures import Figures, Target
from tests.benchmark.race import Race, ratio, score_table

PACKAGES = {*sites.PACKAGES, "redis-server"}


def run(bench):
    pairs = [[stock_scrapy(bench, on_redis, with_addon) for with_addon in (True, False)] for on_redis in (False, True)]
    crawlers = [crawler for pair in pairs for crawler in pair]
    race, results = Race(bench, peer_seconds=float("inf")), {}
    with sites.generated(bench, bench.size(500, 60)) as site:
        results[sites.GENERATED] = race.run(dict.fromkeys(crawlers, site), rounds=3)
    with sites.documentation(bench, sites.POSTGRESQL) as site:
        results[sites.POSTGRESQL] = race.run(dict.fromkeys(crawlers, site), rounds=3)
    targets = [
        Target(f"{ours.name} against {theirs.name}: {name}", ratio(scores, ours.name, theirs.name), 1)
        for ours, theirs in pairs
        for name, scores in results.items()
    ]
    return Figures([score_table(name, scores) for name, scores in results.items()], targets)
