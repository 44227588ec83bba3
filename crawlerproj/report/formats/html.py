"""One self-contained page. The report travels in it as JSON, and a script shows as much as is asked for."""

import hashlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import chain
from typing import Any, TextIO

import orjson

from crawlerproj.report.advice import ADVICE
from crawlerproj.report.phrases import HEADINGS, UNCHECKED, headline, how_widely_linked, remarks, totals
from crawlerproj.report.result import Report
from crawlerproj.report.verdicts import VERDICTS
from crawlerproj.text import printable

# A browser holds all of the page in memory. The page says where one of these limits left something out.
PROBLEMS_PER_VERDICT = 20_000
ROWS_PER_TABLE = 25_000
ROWS_PER_KIND = 5_000
PLACES_IN_ALL = 200_000
PLACES_PER_PAGE = 10
FEWEST_PLACES, MOST_PLACES = 3, 2000


def write(report: Report, out: TextIO) -> None:
    style, script = _asset("page.css"), _asset("page.js")
    # Should crawled text ever reach the page as markup, it could still neither run nor fetch anything.
    policy = f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
    page = _asset("page.html").replace("{{policy}}", policy).replace("{{style}}", style).replace("{{script}}", script)
    before, after = page.split("{{data}}")
    out.write(f'{before}{{"about":{_dump(_about(report))}')
    for name, rows in _tables(report).items():
        out.write(f',\n"{name}":[')
        out.writelines(f"{',' if number else ''}\n{_dump(row)}" for number, row in enumerate(rows))
        out.write("]")
    out.write(f"}}{after}")


def _about(report: Report) -> dict[str, Any]:
    return {
        "site": report.subject(),
        "headline": headline(report),
        "exitCode": report.exit_code,
        "summary": report.summary,
        "totals": totals(report),
        "warnings": report.warnings,
        "outcomes": [outcome._asdict() for outcome in report.outcomes],
        "verdicts": HEADINGS,
        "sizes": {
            "problems": sum(report.summary[verdict] for verdict in VERDICTS),
            "mended": report.summary.get("mended", 0),
            "advice": sum(report.advice_counts().values()),
            "unchecked": sum(report.summary[reason] for reason in UNCHECKED),
            "hosts": report.summary["hosts"],
        },
    }


def _tables(report: Report) -> dict[str, Iterable[object]]:
    """Return the problems, and for each other tab its rows, whose first cell is what the tab filters by."""
    advice = chain.from_iterable(report.advice(kind, ROWS_PER_KIND) for kind in ADVICE)
    unchecked = ((words, url) for key, words in UNCHECKED.items() for url in report.unchecked(key, ROWS_PER_KIND))
    return {
        "problems": _problems(report),
        "mended": ((verdict.replace("_", " "), url) for url, verdict in report.mended(ROWS_PER_TABLE)),
        "advice": ((ADVICE[each.kind], each.url, each.detail) for each in advice),
        "unchecked": unchecked,
        "hosts": (
            (host.outcome_in_words, host.host, host.title or "", " ".join(host.feeds), " ".join(host.script_hosts))
            for host in report.hosts(ROWS_PER_TABLE)
        ),
    }


def _problems(report: Report) -> Iterator[dict[str, Any]]:
    places_left = PLACES_IN_ALL
    for problem in report.problems(PROBLEMS_PER_VERDICT):
        limit = min(max(places_left, FEWEST_PLACES), MOST_PLACES)
        referrers = report.sample_referrers(problem, limit, PLACES_PER_PAGE)
        places = [(each.file or each.page, each.line, each.text) for each in referrers]
        places_left -= len(places)
        yield {
            "url": problem.finding.url,
            "verdict": problem.finding.verdict,
            "cause": problem.finding.cause,
            "isNew": report.has_baseline and problem.fails,
            "isKnown": problem.known,
            "fold": problem.fold,
            "remarks": remarks(problem.finding),
            "reach": how_widely_linked(problem),
            "links": problem.links,
            "places": places,
        }


def _dump(value: object) -> str:
    """Return JSON that cannot end or alter the script element that holds it."""
    return orjson.dumps(_printable_throughout(value)).decode().replace("<", "\\u003c")


def _printable_throughout(value: object) -> object:
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, dict):
        return {key: _printable_throughout(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_printable_throughout(item) for item in value]
    return value


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
