"""Tables for a spreadsheet: the places that link a problem, the hosts, the pages, or the advice."""

import csv
from collections.abc import Iterable
from typing import TextIO

from crawlerproj.report.result import Advice, HostRow, PageRow, Referrer, Report
from crawlerproj.report.verdicts import FAULTS
from crawlerproj.text import csv_cell

FINDING_COLUMNS = ("url", "verdict", "status", "error", "cause", "detail", "moved_to", "suspect", "suggestion")


def write(report: Report, out: TextIO) -> None:
    rows = csv.writer(out)
    rows.writerow((*FINDING_COLUMNS, "new", *Referrer._fields))
    for problem in report.problems():
        finding = problem.finding
        is_new = problem.fails if report.has_baseline and finding.verdict in FAULTS else None
        cells = _cells((*(getattr(finding, column) for column in FINDING_COLUMNS), is_new))
        for referrer in report.referrers(problem) if problem.links else [Referrer("", None, "", None)]:
            rows.writerow(cells + _cells(referrer))


def write_hosts(report: Report, out: TextIO) -> None:
    rows = csv.writer(out)
    rows.writerow(HostRow._fields)
    rows.writerows(map(_cells, report.hosts()))


def write_pages(report: Report, out: TextIO) -> None:
    rows = csv.writer(out)
    rows.writerow(PageRow._fields)
    rows.writerows(map(_cells, report.pages()))


def write_advice(report: Report, out: TextIO) -> None:
    rows = csv.writer(out)
    rows.writerow(Advice._fields)
    rows.writerows(_cells(advice) for kind in report.advice_counts() for advice in report.advice(kind))


def _cells(values: Iterable[object]) -> list[str]:
    return [_cell(value) for value in values]


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return csv_cell(" ".join(value) if isinstance(value, list) else str(value))
