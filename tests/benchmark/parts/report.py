"""What `scrapy report` costs on generated records with 50 links each, and how soon its HTML report opens."""

import json
import sys
import time
from statistics import median

from tests.benchmark.bench import require
from tests.benchmark.figures import Figures, Target
from tests.benchmark.report_scale import GONE_EVERY, generate
from tests.benchmark.usage import Command, measure
from tests.report.chromium import chromium
from tests.report.records import page, record, save
from tests.support.cli import ROOT, SCRAPY

PACKAGES = {"chromium"}
ONLY_PARSE = "import orjson, sys\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"


def run(bench):
    records, output = bench.size(1_000_000, 5000), bench.scratch / "figures.json"
    measure(Command([sys.executable, "-m", "tests.benchmark.report_scale", "--records", records], ROOT, stdout=output))
    figures = json.loads(output.read_bytes())
    return Figures(
        [f"{records:,} records took {figures['cpu_seconds']:.0f} s of CPU."],
        [
            Target("Peak memory", figures["peak_mb"], 500, form="{:.0f} MB", at_most=True),
            *against_parsing(bench),
            *opening(bench),
        ],
    )


def against_parsing(bench):
    count, records, report = bench.size(50_000, 5000), bench.scratch / "records.jsonl", bench.scratch / "report.json"
    with records.open("wb") as file:
        file.writelines(generate(count, 50))
    commands = [
        Command([sys.executable, "-c", ONLY_PARSE, records], ROOT),
        Command([*SCRAPY, "report", records], ROOT, good_codes=(1,)),
        Command([*SCRAPY, "report", records, "--report", report], ROOT, good_codes=(1,)),
    ]
    rounds = [[measure(command).cpu for command in commands] for _ in range(bench.size(7, 1))]
    require(json.loads(report.read_bytes())["summary"]["broken"] == count // GONE_EVERY, "the report is wrong")
    parsing, plain, with_json = map(median, zip(*rounds, strict=True))
    return [
        Target(f"CPU for {count:,} records, against only parsing them", plain / parsing, 8, 4, at_most=True),
        Target("The same with a JSON report, which counts each page's links", with_json / parsing, 8, 4, at_most=True),
    ]


def opening(bench):
    """From asking for the file until its first view is painted."""
    places, report = bench.size(100_000, 1000), bench.scratch / "report.html"
    shapes = {
        "each with a target of its own": (places // 50, lambda n: [f"/{n}/gone-{each}" for each in range(50)]),
        "each on a page of its own": (places, lambda _: ["/gone"]),
    }
    targets = []
    for shape, (count, links_of) in shapes.items():
        pages = [page(f"/{n % 100}/page-{n}.html", *links_of(n)) for n in range(count)]
        gone = [record(url, 404) for url in {link["url"] for each in pages for link in each["links"]}]
        records = save(bench.scratch / "faults.jsonl", pages + gone)
        measure(Command([*SCRAPY, "report", records, "--report", report], ROOT, good_codes=(1,)))
        with chromium(bench.scratch / "profile") as tab:
            seconds = median(_seconds_to_open(tab, report) for _ in range(3))
            require(f" {places:,} places" in tab.texts("#count")[0], "the HTML report lacks places")
        targets.append(Target(f"Opening {places:,} places, {shape}", seconds, 2, form="{:.1f} s", at_most=True))
    return targets


def _seconds_to_open(tab, report):
    start = time.monotonic()
    tab.open(report)
    return time.monotonic() - start
