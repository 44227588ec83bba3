"""A recrawl of 10,000 pages of which 1% changed, the same with a million old records, and the cost of an archive."""

from pathlib import Path

import orjson

from tests.benchmark.bench import require
from tests.benchmark.crawlers import CONCURRENCY, UNTHROTTLED, crawl_links
from tests.benchmark.figures import Figures, Target, table
from tests.benchmark.generated_site import write_site
from tests.benchmark.usage import MEGABYTE, measure
from tests.support.nginx import Nginx

PACKAGES = {"nginx-light"}

_SETTINGS = UNTHROTTLED | {"CONCURRENT_REQUESTS": CONCURRENCY, "CONCURRENT_REQUESTS_PER_DOMAIN": CONCURRENCY}
#: Two full crawls differ in these too.
_OF_THE_RUN = ("fetched_at", "elapsed_ms", "referrer", "change", "warc")


def run(bench):
    (root := bench.scratch / "site").mkdir()
    old, new = bench.scratch / "old.jsonl", bench.scratch / "new.jsonl"
    old_records, rows = bench.size(1_000_000, 5000), []
    with Nginx(root) as server:
        start = {"start": server.url("/index.html")}

        def crawl(name, arguments, bodies, **settings):
            server.clear_log()
            new.unlink(missing_ok=True)
            usage = measure(crawl_links(start | arguments, new, _SETTINGS | settings))
            require(sorted(server.pages()) == bodies, f"{name}: other bodies were downloaded than had to be")
            sent = sum(hit.sent for hit in server.log) / MEGABYTE
            rows.append([name, f"{len(bodies):,}", f"{sent:.1f}", f"{usage.cpu:.1f}", f"{usage.peak / MEGABYTE:.0f}"])
            return usage, _lasting(new)

        pages = sorted(write_site(root, bench.size(10_000, 300), server.url("")))
        measure(crawl_links(start, old, _SETTINGS))
        changed = pages[50::100]
        for file in (root / path[1:] for path in changed):
            file.write_text(file.read_text().replace("<title>", "<title>New "))
        _, full = crawl("Full crawl", {}, pages)
        crawl("Full crawl with WARC_STORE", {}, pages, WARC_STORE=bench.scratch / "warc")
        _, records = crawl("Recrawl", {"since": old}, changed)
        _pad(old, old_records - len(pages))
        usage, padded = crawl(f"Recrawl, {old_records:,} old records", {"since": old}, changed)
    require(records == padded == full, "a recrawl's records are not those of a full crawl")
    return Figures(
        [table([f"{len(pages):,} pages", "Bodies", "MB sent", "CPU, s", "Peak, MB"], rows)],
        [
            Target(
                f"Peak memory, {old_records:,} old records", usage.peak / MEGABYTE, 300, form="{:.0f} MB", at_most=True
            )
        ],
    )


def _lasting(path: Path) -> dict[str, int]:
    with path.open("rb") as file:
        kept = ({name: value for name, value in orjson.loads(line).items() if name not in _OF_THE_RUN} for line in file)
        return {record["url"]: hash(orjson.dumps(record, option=orjson.OPT_SORT_KEYS)) for record in kept}


def _pad(path: Path, count: int) -> None:
    """Add records of other pages, with ten links each."""
    with path.open("r+b") as file:
        record = orjson.loads(file.readline())
        record["links"] = record["links"][:10]
        file.seek(0, 2)
        for number in range(count):
            url = f"http://host-{number % 997}.test/page-{number}.html"
            file.write(orjson.dumps(record | {"url": url}, option=orjson.OPT_APPEND_NEWLINE))
