"""Faults as commands to GitHub Actions, which shows each on its file and line."""

import os
from itertools import islice
from pathlib import Path
from typing import TextIO

from crawlerproj.report.phrases import HEADINGS, remarks
from crawlerproj.report.result import Referrer, Report
from crawlerproj.text import printable

#: GitHub itself shows fewer.
MOST = 200


def write(report: Report, out: TextIO) -> None:
    faults = (problem for problem in report.problems() if problem.fails)
    nowhere = [Referrer("", None, "", None)]
    places = ((each, place) for each in faults for place in report.sample_referrers(each, 10, per_page=10) or nowhere)
    for problem, place in islice(places, MOST):
        finding = problem.finding
        words = [f"{finding.cause}: {finding.url}", *(" ".join(remark) for remark in remarks(finding))]
        words += [f"on {place.page}"] if place.page and not place.file else []
        properties = _where(place) | {"title": HEADINGS[finding.verdict].removesuffix("s")}
        listed = ",".join(f"{name}={_escaped(value, '%:,')}" for name, value in properties.items())
        out.write(f"::error {listed}::{_escaped('; '.join(words), '%')}\n")


def _where(place: Referrer) -> dict[str, str]:
    if place.file is None:
        return {}
    file, workspace = Path(place.file).absolute(), os.environ.get("GITHUB_WORKSPACE") or Path.cwd()
    return {"file": os.path.relpath(file, workspace)} | ({"line": str(place.line)} if place.line else {})


def _escaped(text: str, characters: str) -> str:
    return "".join(f"%{ord(each):02X}" if each in characters else each for each in printable(text))
