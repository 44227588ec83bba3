"""False alarms and misses on the sites of five generators, beside lychee."""

import json
import re
import shutil
import subprocess

from tests.benchmark.figures import Figures, Target, table
from tests.benchmark.tools import peer_program, pinned_version
from tests.support.cli import ROOT, SCRAPY, environment
from tests.support.generators import GENERATORS, PLANTED, SITE_URL, build, score

PACKAGES = {"hugo"}
NEEDS_PYTHON_PEERS = True


def run(bench):
    lychee = f"lychee {pinned_version('lychee')}"
    checkers = {
        "crawlerproj, no option": _crawlerproj,
        "crawlerproj, `--site-url`": lambda site: _crawlerproj(site, "--site-url", SITE_URL),
        f"{lychee}, no option": _lychee,
        f"{lychee}, five options": lambda site: _lychee(site, *_lychee_options(site)),
    }
    rows, mistakes = [], 0
    for number, (name, generator) in enumerate(GENERATORS.items()):
        if not shutil.which(generator.command[0]):
            rows.append([name, *["not installed"] * len(checkers)])
            continue
        folder = bench.scratch / f"built-{number}"
        site = shutil.copytree(build(name, folder / "source"), folder / "host/tea")
        scores = [score(check(site)) for check in checkers.values()]
        mistakes += sum(len(urls) for ours in scores[:2] for urls in ours)
        rows.append([name, *(f"{len(false_alarms)} and {len(missed)}" for false_alarms, missed in scores)])
    blocks = [table([f"False alarms, and misses of {len(PLANTED)}", *checkers], rows)]
    return Figures(blocks, [Target("Our false alarms and misses", mistakes, 0, form="{:.0f}", at_most=True)])


def _crawlerproj(site, *options):
    report = site.parent / "report.json"
    words = [*SCRAPY, "linkcheck", site, "--no-external", "--report", report, *options]
    subprocess.run(words, cwd=ROOT, env=environment(), capture_output=True)
    problems = json.loads(report.read_bytes())["problems"]
    return [each["url"] for each in problems if each["verdict"] in ("broken", "missing_fragment")]


def _lychee_options(site):
    return [
        *("--include-fragments", "--root-dir", site.parent, "--remap", f"^{re.escape(SITE_URL)} {site.as_uri()}/"),
        *("--index-files", "index.html", "--fallback-extensions", "html"),
    ]


def _lychee(site, *options):
    words = [peer_program("lychee"), "--offline", "--no-progress", "--format", "json", *options, f"{site}/**/*.html"]
    faults = [
        each
        for some in json.loads(subprocess.run(words, capture_output=True).stdout)["error_map"].values()
        for each in some
    ]
    # Where it can make no URL of a link, only its message names that.
    return [fault["url"] if fault["url"] != "error:" else str(fault["status"]) for fault in faults]
