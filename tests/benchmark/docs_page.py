"""Put a part's figures into docs/benchmark.md, between that part's markers."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from tests.benchmark.bench import require
from tests.benchmark.figures import Figures
from tests.support.cli import ROOT

PAGE = ROOT / "docs" / "benchmark.md"


def write_figures(part: str, figures: Figures, command: str, page: Path = PAGE) -> None:
    opening, closing = f"<!-- figures: {part} -->", f"<!-- end: {part} -->"
    before, opened, rest = page.read_text(encoding="utf-8").partition(opening)
    _, closed, after = rest.partition(closing)
    require(opened and closed, f"{page} lacks the markers {opening} and {closing}")
    blocks = [figures.markdown(), f"Measured by `{command}` on {machine()}."]
    if figures.chart:
        chart = page.with_name(f"benchmark-{part}.svg")
        chart.write_text(figures.chart, encoding="utf-8")
        blocks.insert(0, f"![The first column of the table below as a bar chart]({chart.name})")
    page.write_text("\n\n".join([before + opening, *blocks, closing + after]), encoding="utf-8")


def machine() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores ({processor}), with Python {platform.python_version()} and Scrapy {version('scrapy')}"
