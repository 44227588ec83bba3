"""The whole report, for programs and as the next run's baseline. One item a line keeps its diffs readable."""

from collections.abc import Iterable
from typing import Any, TextIO

import orjson

from crawlerproj.report.advice import ADVICE
from crawlerproj.report.phrases import UNCHECKED
from crawlerproj.report.result import Problem, Referrer, Report
from crawlerproj.report.verdicts import FAULTS

ALWAYS_PRESENT = ("url", "verdict", "status", "error", "cause")


def write(report: Report, out: TextIO) -> None:
    out.write(f'{{"summary": {_dump(report.summary)},\n"incomplete": {_dump(report.incomplete)},\n"problems": [')
    for number, problem in enumerate(report.problems()):
        fields = _dump(_problem_fields(problem, report.has_baseline)).removesuffix("}")
        out.write(f'{"," if number else ""}\n  {fields},"referrers":')
        _write_list(map(_referrer_fields, report.referrers(problem)), out, indent="    ")
        out.write("}")
    out.write("]")
    sections: dict[str, Iterable[object]] = {
        "mended": ({"url": url, "verdict": verdict} for url, verdict in report.mended()),
        "warnings": report.warnings,
        "notes": report.notes,
        "unchecked": ({"url": url, "reason": reason} for reason in UNCHECKED for url in report.unchecked(reason)),
        "advice": (advice._asdict() for kind in ADVICE for advice in report.advice(kind)),
        "outcomes": (outcome._asdict() for outcome in report.outcomes),
        "pages": (page._asdict() for page in report.pages()),
        "hosts": (host._asdict() for host in report.hosts()),
    }
    for name, items in sections.items():
        out.write(f',\n"{name}": ')
        _write_list(items, out, indent="  ")
    out.write("}\n")


def _problem_fields(problem: Problem, has_baseline: bool) -> dict[str, Any]:
    finding = problem.finding
    fields = {name: value for name, value in finding._asdict().items() if value or name in ALWAYS_PRESENT}
    if finding.verdict == "moved":
        fields["suspect"] = finding.suspect
    if has_baseline and finding.verdict in FAULTS:
        fields["new"] = not problem.known
    return fields


def _referrer_fields(referrer: Referrer) -> dict[str, Any]:
    fields = referrer._asdict()
    if referrer.file is None:
        del fields["file"]
    return fields


def _write_list(items: Iterable[object], out: TextIO, indent: str) -> None:
    out.write("[")
    for number, item in enumerate(items):
        out.write(f"{',' if number else ''}\n{indent}{_dump(item)}")
    out.write("]")


def _dump(value: object) -> str:
    return orjson.dumps(value).decode()
