"""The memory that `scrapy report` needs for a million records with 50 links each."""

import json
import sys

from tests.benchmark.figures import Figures, Target
from tests.benchmark.usage import Command, measure
from tests.support.cli import ROOT

PACKAGES = set()


def run(bench):
    records, output = bench.size(1_000_000, 5000), bench.scratch / "figures.json"
    measure(Command([sys.executable, "-m", "tests.benchmark.report_scale", "--records", records], ROOT, stdout=output))
    figures = json.loads(output.read_bytes())
    return Figures(
        [f"{records:,} records took {figures['cpu_seconds']:.0f} s of CPU."],
        [Target("Peak memory", figures["peak_mb"], 500, form="{:.0f} MB", at_most=True)],
    )
