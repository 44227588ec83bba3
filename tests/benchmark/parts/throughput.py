"""Pages per CPU-second on three sites and on real pages, beside five other crawlers."""

from tests.benchmark import sites
from tests.benchmark.chart import bar_chart
from tests.benchmark.crawlers import CRAWLEE, EMBEDDED, GO, ON_REDIS, STOCK_SCRAPY, WGET2, go_crawler, stock_scrapy
from tests.benchmark.figures import Figures, Target
from tests.benchmark.race import Race, ratio, score_table
from tests.benchmark.sites import GENERATED, POSTGRESQL, PYTHON, REAL
from tests.benchmark.tools import pinned_version

PACKAGES = {*sites.PACKAGES, "redis-server", "wget2"}
NEEDS_PYTHON_PEERS = True

_ROUNDS = 5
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

    blocks = [score_table(name, scores) for name, scores in results.items()]
    blocks.append(" ".join(_faster_peers(name, scores) for name, scores in results.items()))
    blocks.append(f"Crawlee is version {pinned_version('crawlee')}." + ("" if go else " Go is not installed here."))
    if not bench.pages:
        blocks.append(f"{REAL} were left out, since no --pages FOLDER was given.")
    rates = {name: {who: s.rate for who, s in scores.items() if not s.failure} for name, scores in results.items()}
    chart = bar_chart("Pages per CPU-second", rates, highlighted={EMBEDDED.name, ON_REDIS.name})
    return Figures(blocks, _targets(results), chart)


def _faster_peers(site, scores):
    leads = {name: ratio(scores, name, EMBEDDED.name) or 0 for name in scores if name != ON_REDIS.name}
    faster = [f"{name} ({lead:.2f}×)" for name, lead in leads.items() if lead > 1]
    return f"{site}: " + (f"faster than crawlerproj: {', '.join(faster)}." if faster else "no peer is faster.")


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
