"""Rendering: a Vue app beside scrapy-playwright, memory over many pages, and what `auto` costs a plain site."""

import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmark import process_tree, sites
from tests.benchmark.bench import require
from tests.benchmark.crawlers import UNTHROTTLED, crawl_links
from tests.benchmark.figures import Figures, Target, table
from tests.benchmark.tools import PEERS
from tests.benchmark.usage import MEGABYTE, Command, measure
from tests.support.apps import HISTORY_FALLBACK, vue_app
from tests.support.cli import SCRAPY, read_records
from tests.support.nginx import Nginx

PACKAGES = {*sites.PACKAGES, "chromium"}
INSTALLERS = ("install-apps",)

_OURS, _PEER = "crawlerproj", "scrapy-playwright"


def run(bench):
    few, many = bench.size(200, 8), bench.size(2000, 16)
    runs = {(name, count): _app(bench, name, count) for count in (1, few) for name in (_OURS, _PEER)}
    runs[_OURS, many] = _app(bench, _OURS, many)
    cost = {key: (usage.cpu - runs[key[0], 1].cpu) / (key[1] - 1) for key, usage in runs.items() if key[1] > 1}
    rows = [
        [name, f"{count:,}", f"{seconds * 1000:.0f} ms", f"{usage.wall:.0f} s", f"{usage.peak / MEGABYTE:.0f} MB"]
        for (name, count), seconds in cost.items()
        for usage in [runs[name, count]]
    ]
    share, auto_cost = _auto(bench)
    targets = [
        Target(f"CPU a page against {_PEER}", cost[_OURS, few] / cost[_PEER, few], 1, 0.5, at_most=True),
        Target("Peak memory, ten times the pages", runs[_OURS, many].peak / runs[_OURS, few].peak, 1.3, at_most=True),
        Target(f"Rendered with auto: {sites.POSTGRESQL}", share, 0.05, form="{:.1%}", at_most=True),
        Target("CPU with auto against no browser", auto_cost, 1.5, at_most=True),
    ]
    return Figures([table(["Vue app", "Pages", "CPU a page", "Wall time", "Peak memory"], rows)], targets)


def _app(bench, crawler, count):
    names = ["home", *map(str, range(1, count))]
    links = {name: [f"/articles/{to}" for to in names[n * 10 + 1 : n * 10 + 11]] for n, name in enumerate(names)}
    folder = Path(tempfile.mkdtemp(dir=bench.scratch))
    output = folder / "records.jsonl"
    with Nginx(vue_app(folder / "app", links), directives=HISTORY_FALLBACK) as server:
        if crawler == _OURS:
            command = _ours(server.url(), output, "always")
        else:
            spider = PEERS / "playwright_spider.py"
            words = [*SCRAPY, "runspider", spider, "-a", f"url={server.url()}", "-O", output]
            command = Command(words, cwd=folder, env={"PYTHONDONTWRITEBYTECODE": 1})
        usage = _measure_tree(command, folder)
    require(sorted(record["title"] for record in read_records(output)) == sorted(names), f"{crawler} missed pages")
    return usage


def _auto(bench):
    """Return the share of the pages that were rendered, and the ratio of CPU times less those of a one-page site."""
    cpu = {"auto": [], "never": []}
    with sites.documentation(bench, sites.POSTGRESQL) as whole, sites.one_page(bench) as alone:
        for _ in range(bench.size(5, 1)):
            for render, times in cpu.items():
                outputs = [Path(tempfile.mkdtemp(dir=bench.scratch), f"{render}.jsonl") for _ in range(2)]
                commands = (
                    _ours(site.url, output, render) for site, output in zip((alone, whole), outputs, strict=True)
                )
                start_up, crawl = (_measure_tree(command, bench.scratch).cpu for command in commands)
                times.append(crawl - start_up)
                if render == "auto":
                    records = read_records(outputs[1])
        require(len(records) >= len(whole.pages), "pages were missed")
    return sum("rendered" in record for record in records) / len(records), median(cpu["auto"]) / median(cpu["never"])


def _ours(url, output, render):
    # The peer's browser, and not one that may be lighter.
    settings = UNTHROTTLED | ({} if render == "never" else {"BROWSER_EXECUTABLE": "chromium"})
    return crawl_links({"start": url, "render": render}, output, settings)


def _measure_tree(command, folder):
    command.words[:0] = [sys.executable, "-P", process_tree.__file__, folder / "peak"]
    usage = measure(command)
    usage.peak = int((folder / "peak").read_text())
    return usage
