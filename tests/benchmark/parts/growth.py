"""Memory and CPU a page with the embedded frontier, at 100,000 pages against 10,000."""

import os

from tests.benchmark import sites
from tests.benchmark.bench import require
from tests.benchmark.crawlers import EMBEDDED
from tests.benchmark.figures import Figures, Target
from tests.benchmark.race import Race, score_table

PACKAGES = {"nginx-light"}


def run(bench):
    race, articles = Race(bench), bench.size(10_000, 500)
    with sites.generated(bench, articles) as small_site, sites.generated(bench, 10 * articles) as large_site:
        # Writing gigabytes back to the disk would slow the crawl that comes first after it.
        os.sync()
        before, large, after = (
            race.run({EMBEDDED: site}, rounds)[EMBEDDED.name]
            for site, rounds in ((small_site, 3), (large_site, 1), (small_site, 3))
        )
    for score in (before, large, after):
        require(not score.failure, score.failure)
    before.runs += after.runs
    before.start_ups += after.start_ups
    scores = {f"{articles:,} articles": before, f"{10 * articles:,} articles": large}
    small, large = scores.values()
    memory = large.median("peak") / small.median("peak")
    targets = [
        Target("Peak memory, ten times the pages", memory, 1.5, 1, at_most=True),
        Target("CPU a page, ten times the pages", small.rate / large.rate, 1.2, 1, at_most=True),
    ]
    return Figures([score_table(sites.GENERATED, scores)], targets)
