"""JUnit XML for CI systems: a test case for each problem, and one for the check as a whole."""

from html import escape
from typing import TextIO

from crawlerproj.report.phrases import place, remarks, totals
from crawlerproj.report.result import Problem, Report
from crawlerproj.report.verdicts import VERDICTS
from crawlerproj.text import printable

#: XML parsers refuse very long text nodes.
PLACES_SHOWN = 1000
PLACES_PER_PAGE = 10


def write(report: Report, out: TextIO) -> None:
    summary = report.summary
    counts = (
        f'tests="{1 + sum(summary[verdict] for verdict in VERDICTS)}" failures="{report.failing}" '
        f'errors="{int(bool(report.incomplete))}" skipped="{summary["unverified"] + summary.get("known", 0)}"'
    )
    out.write('<?xml version="1.0" encoding="UTF-8"?>\n')
    out.write(f'<testsuites {counts}>\n<testsuite name="linkcheck" {counts}>\n')
    out.write('<testcase classname="linkcheck" name="The check is complete">')
    if report.incomplete:
        out.write(f'<error message="{_text(report.incomplete)}"/>')
    out.write(f"<system-out>{_lines(totals(report) + report.warnings)}</system-out></testcase>\n")
    for problem in report.problems():
        _write_case(report, problem, out)
    out.write("</testsuite>\n</testsuites>\n")


def _write_case(report: Report, problem: Problem, out: TextIO) -> None:
    finding = problem.finding
    lines = [" ".join(remark) for remark in remarks(finding)]
    shown = report.sample_referrers(problem, PLACES_SHOWN, PLACES_PER_PAGE)
    lines += [f"{place(referrer)} {referrer.text}".rstrip() for referrer in shown]
    if problem.links > len(shown):
        lines.append(f"and {problem.links - len(shown):,} more")
    out.write(f'<testcase classname="linkcheck.{finding.verdict}" name="{_text(finding.url)}">')
    if problem.fails:
        out.write(f'<failure type="{finding.verdict}" message="{_text(finding.cause)}">{_lines(lines)}</failure>')
    else:
        if finding.verdict != "moved":
            out.write(f'<skipped message="{_text(finding.cause)}{" (in the baseline)" if problem.known else ""}"/>')
        out.write(f"<system-out>{_lines([finding.cause, *lines])}</system-out>")
    out.write("</testcase>\n")


def _text(text: str) -> str:
    return escape(printable(text))


def _lines(lines: list[str]) -> str:
    return "\n".join(map(_text, lines))
