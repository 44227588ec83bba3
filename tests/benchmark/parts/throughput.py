"""Pages per CPU-second on three sites and on real pages, beside five other crawlers."""

from collections import defaultdict

from tests.benchmark import sites
from tests.benchmark.chart import bar_chart
from tests.benchmark.crawlers import CRAWLEE, EMBEDDED, GO, ON_REDIS, STOCK_SCRAPY, WGET2, go_crawler, stock_scrapy
from tests.benchmark.figures import Figures, Target, table
from tests.benchmark.race import Race, ratio
from tests.benchmark.sites import GENERATED, POSTGRESQL, PYTHON, REAL
from tests.benchmark.tools import pinned_version
from tests.benchmark.usage import MEGABYTE

PACKAGES = {*sites.PACKAGES, "redis-server", "wget2"}
NEEDS_PYTHON_PEERS = True

_ROUNDS = 9
_AGAINST_STOCK = {GENERATED: (15, 25), POSTGRESQL: (7, 12), PYTHON: (30, 60)}
_AGAINST_GO = {REAL: (0.8, 1.2), GENERATED: (0.6, 1), POSTGRESQL: (0.6, 1), PYTHON: (1, 1.5)}


def run(bench):
    go = go_crawler(bench)
    crawlers = [EMBEDDED, ON_REDIS, stock_scrapy(bench), stock_scrapy(bench, uses_redis=True), CRAWLEE, WGET2, *go]
    race = Race(bench)
    results = {}
    if bench.pages:
        with sites.real_pages(bench, bench.size(8, 1)) as site:
            results[REAL] = race.run(dict.fromkeys(crawlers, site), _ROUNDS)
    with sites.generated(bench, bench.size(10_000, 1000)) as whole, sites.generated(bench, bench.size(1000, 60)) as cut:
        entries = {crawler: cut if crawler.slow and not bench.uncapped else whole for crawler in crawlers}
        results[GENERATED] = race.run(entries, _ROUNDS)
    for name in sites.DOCS:
        with sites.documentation(bench, name) as site:
            results[name] = race.run(dict.fromkeys(crawlers, site), _ROUNDS)

    blocks = [_rates_table(results), _remarks(results) + ("" if go else " Go is not installed here.")]
    if not bench.pages:
        blocks.append(f"{REAL} were left out, since no --pages FOLDER was given.")
    site, scores = next(iter(results.items()))
    rates = {name: score.rate for name, score in scores.items() if not score.failure}
    chart = bar_chart("Pages per CPU-second", {site: rates}, highlighted={EMBEDDED.name, ON_REDIS.name})
    return Figures(blocks, _targets(results), chart)


def _rates_table(results):
    rows = []
    for name in next(iter(results.values())):
        scores = [scores[name] for scores in results.values()]
        peak = max((score.median("peak") for score in scores if not score.failure), default=0)
        rows.append([name, *(score.cells()[0] for score in scores), f"{peak / MEGABYTE:.0f} MB"])
    return table(["Pages per CPU-second", *results, "Highest peak memory"], rows)


def _remarks(results):
    faster = defaultdict(list)
    for site, scores in results.items():
        for name in scores:
            if name != ON_REDIS.name and (lead := ratio(scores, name, EMBEDDED.name) or 0) > 1:
                faster[name].append(f"{site} {lead:.1f}×")
    peers = "; ".join(f"{name} ({', '.join(leads)})" for name, leads in faster.items()) or "no peer"
    spread = max(scores[EMBEDDED.name].spread for scores in results.values())
    return (
        f"Faster than crawlerproj: {peers}. Our runs on one site spread by up to {spread:.0%}. "
        f"Crawlee is version {pinned_version('crawlee')}."
    )


def _targets(results):
    against_stock = [
        Target(f"Against stock Scrapy: {name}", ratio(results[name], EMBEDDED.name, STOCK_SCRAPY), *bounds)
        for name, bounds in _AGAINST_STOCK.items()
    ]
    against_go = [
        Target(f"Against the Go crawler: {name}", ratio(scores, EMBEDDED.name, GO), *_AGAINST_GO[name])
        for name, scores in results.items()
        if GO in scores
    ]
    on_redis = [
        Target(f"On Redis against embedded: {name}", ratio(scores, ON_REDIS.name, EMBEDDED.name), 0.75, 0.9)
        for name, scores in results.items()
    ]
    return [*against_stock, *against_go, *on_redis]
