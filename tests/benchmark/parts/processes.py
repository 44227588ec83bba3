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
    for count in bench.size((12, 48), (1,)):
        records, runs = _crawl_in_turns(bench, [loopback(number) for number in range(count)])
        one, two = (median(usage.wall for usage in usages) for usages in runs)
        cpu = " and ".join(f"{median(usage.cpu for usage in usages):.1f} s" for usages in runs)
        rows.append([str(count), f"{records:,}", f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×", cpu])
    header = ["Hosts", "Records", "One process", "`--workers 2`", "Speed-up", "CPU time of all processes"]
    return Figures([table(header, rows)], [Target(f"`--workers 2` on {count} hosts", one / two, 1.7, 2)])


def _crawl_in_turns(bench, hosts):
    """Return the number of records, and the runs with one worker and with two."""
    runs, results = ([], []), []
    with Nginx(POSTGRESQL_DOCS, hosts=hosts) as server:
        arguments = {"start": " ".join(server.url("/index.html", host) for host in hosts), "text": "markdown"}
        for _ in range(bench.size(3, 1)):
            for workers, usages in enumerate(runs, 1):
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
