"""Memory and CPU a page with the embedded frontier, at 100,000 pages against 10,000."""

from tests.benchmark import sites
from tests.benchmark.bench import require
from tests.benchmark.crawlers import EMBEDDED
from tests.benchmark.figures import Figures, Target
from tests.benchmark.race import Race, score_table

PACKAGES = {"nginx-light"}


def run(bench):
    race, articles, scores = Race(bench), bench.size(10_000, 500), {}
    for size, rounds in ((articles, 3), (10 * articles, 1)):
        with sites.generated(bench, size) as site:
            scores[f"{size:,} articles"] = score = race.run({EMBEDDED: site}, rounds)[EMBEDDED.name]
        require(not score.failure, score.failure)
    small, large = scores.values()
    memory = large.median("peak") / small.median("peak")
    targets = [
        Target("Peak memory, ten times the pages", memory, 1.5, 1, at_most=True),
        Target("CPU a page, ten times the pages", small.rate / large.rate, 1.2, 1, at_most=True),
    ]
    return Figures([score_table(sites.GENERATED, scores)], targets)
