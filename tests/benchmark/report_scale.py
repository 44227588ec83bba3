"""How `scrapy report` copes with a very large crawl.

    python -m tests.benchmark.report_scale [--records 1000000] [--links 50]

The records are streamed to the command, so only its own temporary file needs room.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import orjson

MENU_LINKS = 10
GONE_EVERY = 500
MOVED_EVERY = 499


def generate(count: int, links: int) -> Iterator[bytes]:
    """Yield the lines of a checked site. A few links on each page are a menu; the others lead anywhere in the site."""
    chance = random.Random(1)
    urls = [f"https://docs.example.test/section-{number % 1000}/article-{number}.html" for number in range(count)]
    menu = [{"url": url, "text": "Menu", "line": line} for line, url in enumerate(urls[1 : MENU_LINKS + 1], 1)]
    for number, url in enumerate(urls):
        record = {"url": url, "status": 200, "error": None, "error_detail": None, "depth": min(number, 5)}
        record |= {"referrer": urls[0] if number else None, "fetched_at": "2026-01-01T00:00:00.000Z", "role": "page"}
        if number % GONE_EVERY == GONE_EVERY - 1:
            record |= {"status": 404, "error": "http"}
        elif number % MOVED_EVERY == MOVED_EVERY - 1:
            record |= {"status": 301, "redirect_to": urls[1]}
        else:
            targets = chance.choices(urls, k=links - MENU_LINKS)
            targets[0] += "#usage" if number % 1000 else "#usgae"
            body = [{"url": target, "text": "An article", "line": line} for line, target in enumerate(targets, 20)]
            record |= {"content_type": "text/html", "title": f"Article {number}", "meta": {"description": url}}
            record |= {"links": menu + body, "embeds": [], "anchors": ["intro", "usage", "notes"]}
        yield orjson.dumps(record) + b"\n"


def measure(count: int, links: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        reports = [Path(scratch, f"report.{suffix}") for suffix in ("json", "html", "md", "csv", "xml")]
        command = [sys.executable, "-m", "scrapy", "report", "-", *(f"--report={path}" for path in reports)]
        root = Path(__file__).resolve().parents[2]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, cwd=root) as process:
            with process.stdin:
                process.stdin.writelines(generate(count, links))
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            raise SystemExit("scrapy report failed")
        summary = orjson.loads(reports[0].read_bytes())["summary"]
    if (summary["urls"], summary["broken"]) != (count, count // GONE_EVERY):
        raise SystemExit(f"the report is wrong: {summary}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1), "peak_mb": round(peak_bytes / 1e6), **summary}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--links", type=int, default=50)
    options = parser.parse_args()
    print(orjson.dumps(measure(options.records, options.links), option=orjson.OPT_INDENT_2).decode())
