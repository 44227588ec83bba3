"""Findings and time on the two documentation sites, beside lychee and LinkChecker."""

import csv
import json
import os
import re
from functools import partial
from statistics import median
from urllib.parse import urldefrag, urlsplit

from tests.benchmark import sites
from tests.benchmark.bench import require
from tests.benchmark.figures import Figures, Target, table
from tests.benchmark.tools import peer_program, pinned_version
from tests.benchmark.usage import MEGABYTE, Command, measure
from tests.support.cli import ROOT, SCRAPY
from tests.support.nginx import POSTGRESQL_DOCS

PACKAGES = sites.PACKAGES
NEEDS_PYTHON_PEERS = True
START_UP = 0.7


def run(bench):
    checkers = {
        "crawlerproj": (_crawlerproj, 3),
        f"lychee {pinned_version('lychee')}": (_lychee, 3),
        f"LinkChecker {pinned_version('linkchecker')}": (_linkchecker, 1),
    }
    if bench.uncapped:
        # It fetches and parses a page again for each anchor, which takes many minutes.
        checkers["LinkChecker with AnchorCheck"] = (partial(_linkchecker, plugins="[AnchorCheck]"), 1)
    blocks = []
    for name in sites.DOCS:
        # LinkChecker keeps to three requests a second unless the server sends this header.
        with sites.documentation(bench, name, directives="add_header LinkChecker unlimited always;") as site:
            rows = [[checker, *_cells(bench, site, *how)] for checker, how in checkers.items()]
        header = [name, "Pages fetched", "Broken", "Missing fragments", "Referrers named", "Wall time", "CPU", "Memory"]
        blocks.append(table(header, rows))
    folder, target = _of_a_folder(bench)
    return Figures([*blocks, folder], [target])


def _of_a_folder(bench):
    report = bench.scratch / "folder.json"
    ours = [*SCRAPY, "linkcheck", POSTGRESQL_DOCS, "-a", "external=false"]
    measure(Command([*ours, "--report", report], ROOT, good_codes=(1,)))
    pages = json.loads(report.read_bytes())["summary"]["pages"]
    require(pages == len(list(POSTGRESQL_DOCS.glob("*.html"))), "the check of the folder left pages out")
    lychee = [peer_program("lychee"), "--offline", "--include-fragments", "--no-progress", POSTGRESQL_DOCS]
    commands = [Command(ours, ROOT, good_codes=(1,)), Command(lychee, bench.scratch, good_codes=(0, 2))]
    rounds = [[measure(command).cpu for command in commands] for _ in range(bench.size(9, 1))]
    own, theirs = map(median, zip(*rounds, strict=True))
    name = f"The folder's CPU, less {START_UP} s for start-up, against lychee's"
    return (
        f"As a folder, the PostgreSQL docs take crawlerproj {own:.1f} s of CPU, and lychee {theirs:.1f} s.",
        Target(name, (own - START_UP) / theirs, 1.5, 1, at_most=True),
    )


def _cells(bench, site, check, rounds):
    usages = []
    for _ in range(bench.size(rounds, 1)):
        site.server.clear_log()
        usage, faults = check(bench, site)
        require(bool(site.server.pages()), "a checker fetched no page")
        usages.append(usage)
    # Checkers differ on whether a link to a missing page keeps its fragment.
    broken = {(urldefrag(url).url, page) for url, page, is_fragment in faults if not is_fragment}
    fragments = {(url, page) for url, page, is_fragment in faults if is_fragment}
    return [
        f"{len(site.pages.intersection(site.server.pages())):,} of {len(site.pages):,}",
        f"{len(dict(broken)):,}",
        f"{len(dict(fragments)):,}",
        f"{len(broken | fragments):,}",
        f"{median(usage.wall for usage in usages):.1f} s",
        f"{median(usage.cpu for usage in usages):.1f} s",
        f"{median(usage.peak for usage in usages) / MEGABYTE:.0f} MB",
    ]


# Each of these returns its usage, and its faults as (URL, linking page, whether only the fragment is missing).


def _crawlerproj(bench, site):
    report = bench.scratch / "crawlerproj.json"
    words = [*SCRAPY, "linkcheck", site.url, "-a", "external=false", "--report", report]
    usage = measure(Command(words, cwd=ROOT, good_codes=(0, 1)))
    site.require_all_fetched(once=True)
    return usage, [
        (problem["url"], referrer["page"], problem["verdict"] == "missing_fragment")
        for problem in json.loads(report.read_bytes())["problems"]
        if problem["verdict"] in ("broken", "missing_fragment")
        for referrer in problem["referrers"]
    ]


def _lychee(bench, site):
    report, inputs = bench.scratch / "lychee.json", bench.scratch / "pages.txt"
    inputs.write_text("".join(f"{site.server.url(path)}\n" for path in sorted(site.pages)))
    only_this_site = ["--exclude", ".*", "--include", "^" + re.escape(site.server.url())]
    unthrottled = ["--host-request-interval", "0ms", "--host-concurrency", "32", "--max-retries", "0"]
    output = ["--no-progress", "--format", "json", "--output", report]
    words = [peer_program("lychee"), "--files-from", inputs, "--include-fragments", *only_this_site, *unthrottled]
    usage = measure(Command([*words, *output], cwd=bench.scratch, good_codes=(0, 2)))
    # It does not say why a link failed when it takes the result from its cache.
    return usage, [
        (fault["url"], page, urlsplit(fault["url"]).path in site.pages)
        for page, faults in json.loads(report.read_bytes())["error_map"].items()
        for fault in faults
    ]


def _linkchecker(bench, site, plugins=""):
    report, config = bench.scratch / "linkchecker.csv", bench.scratch / "linkcheckerrc"
    config.write_text(f"[checking]\nmaxrequestspersecond=100000\n{plugins}\n")
    words = [peer_program("linkchecker"), "--config", config, "--no-status", "--output", "csv", site.url]
    if os.geteuid() == 0:
        # As root it switches to the user nobody, who does not exist in the benchmark's namespace.
        words = ["unshare", "--map-user=1000", "--map-group=1000", *words]
    own_home = {"XDG_CONFIG_HOME": bench.scratch, "XDG_DATA_HOME": bench.scratch}
    usage = measure(Command(words, cwd=bench.scratch, env=own_home, stdout=report, good_codes=(0, 1)))
    csv.field_size_limit(2**30)  # A warning lists every anchor that the page does have.
    with report.open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter=";"))
    return usage, [
        (row["url"], row["parentname"], row["valid"] == "True")
        for row in rows
        if row["valid"] == "False" or "Anchor" in row["warningstring"]
    ]
