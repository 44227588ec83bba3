"""`--workers 2` against one process, in wall time, turning pages on many hosts into Markdown."""

import hashlib
import json
from statistics import median

from tests.benchmark.bench import require
from tests.benchmark.crawlers import UNTHROTTLED, crawl_links
from tests.benchmark.figures import Figures, Target, table
from tests.benchmark.usage import measure
from tests.support.nginx import POSTGRESQL_DOCS, Nginx
from tests.support.ports import loopback

PACKAGES = {"nginx-light", "postgresql-doc-15"}

#: Of two pages at one depth that link to a third, either may be its referrer.
_VARYING = ("fetched_at", "elapsed_ms", "referrer")


def run(bench):
    rows = []
    for count in (bench.size(12, 1), bench.size(48, 2)):
        records, runs = _crawl(bench, [loopback(number) for number in range(count)])
        walls = {workers: median(usage.wall for usage in usages) for workers, usages in runs.items()}
        cells = (f"{walls[workers]:.1f} s ({median(it.cpu for it in runs[workers]):.1f} s)" for workers in runs)
        rows.append([str(count), f"{records:,}", *cells, f"{walls[1] / walls[2]:.2f}×"])
    header = ["Hosts", "Records", "Wall time (CPU), one process", "With `--workers 2`", "Gain"]
    target = Target(f"`--workers 2` against one process, {count} hosts", walls[1] / walls[2], 1.7, 2)
    return Figures([table(header, rows)], [target])


def _crawl(bench, hosts):
    """Return the number of records, and the usage of each run by its number of workers."""
    runs, results = {1: [], 2: []}, []
    with Nginx(POSTGRESQL_DOCS, hosts=hosts) as server:
        arguments = {"start": " ".join(server.url("/index.html", host) for host in hosts), "text": "markdown"}
        for _ in range(bench.size(3, 1)):
            for workers, usages in runs.items():
                output = bench.scratch / "records.jsonl"
                command = crawl_links(arguments, output, UNTHROTTLED)
                command.words += ["--workers", workers]
                usages.append(measure(command))
                results.append(_digests(output))
                output.unlink()
    require(all(result == results[0] for result in results), "the runs gave different records")
    return len(results[0]), runs


def _digests(output):
    digests, texts = [], 0
    with output.open(encoding="utf-8", newline="\n") as lines:
        for record in map(json.loads, lines):
            texts += bool(record.get("text"))
            lasting = {name: value for name, value in record.items() if name not in _VARYING}
            digests.append(hashlib.sha256(json.dumps(lasting, sort_keys=True).encode()).digest())
    require(texts > 0.9 * len(digests), f"only {texts:,} of {len(digests):,} records have a text")
    return sorted(digests)
