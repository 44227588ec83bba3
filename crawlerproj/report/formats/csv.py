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
    _write_table(HostRow._fields, report.hosts(), out)


def write_pages(report: Report, out: TextIO) -> None:
    _write_table(PageRow._fields, report.pages(), out)


def write_advice(report: Report, out: TextIO) -> None:
    _write_table(Advice._fields, (advice for kind in report.advice_counts() for advice in report.advice(kind)), out)


def _write_table(heading: Iterable[str], rows: Iterable[Iterable[object]], out: TextIO) -> None:
    writer = csv.writer(out)
    writer.writerow(heading)
    writer.writerows(map(_cells, rows))


def _cells(values: Iterable[object]) -> list[str]:
    return [_cell(value) for value in values]


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return csv_cell(" ".join(value) if isinstance(value, list) else str(value))
