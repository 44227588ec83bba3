"""The report for a pull request or a CI job's summary. Text from crawled pages appears only in code spans."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

from crawlerproj.report.advice import ADVICE
from crawlerproj.report.phrases import HEADINGS, headline, how_widely_linked, place, places_shown, remarks, totals
from crawlerproj.report.result import Problem, ProblemGroup, Report
from crawlerproj.report.verdicts import FAULTS, VERDICTS, Verdict
from crawlerproj.text import printable

ENTRIES_SHOWN = 200
ITEMS_SHOWN = 20
HOSTS_SHOWN = 200
#: Somewhat under GitHub's limit for a step's summary.
MAX_BYTES = 1_000_000
LONGEST_TEXT = 500
PLAIN_WORDS = re.compile(r"[A-Za-z0-9 ]+")


def write(report: Report, out: TextIO) -> None:
    room = MAX_BYTES
    for line in _lines(report):
        if (room := room - len(line.encode()) - 1) < 0:
            out.write("\n**The rest is left out, to keep within 1 MiB.** The JSON report has it all.\n")
            return
        out.write(f"{line}\n")


def _lines(report: Report) -> Iterator[str]:
    # Why a check is incomplete may name a URL of the site.
    verdict_line = f"Could not check: {_code(report.incomplete)}" if report.incomplete else headline(report)
    yield f"# Link check\n\n**{verdict_line}.**\n"
    yield from (f"- {_code(sentence) if sentence in report.notes else sentence}" for sentence in totals(report))
    yield from (f"- **Warning:** {_code(warning)}" for warning in report.warnings)
    for verdict in VERDICTS:
        yield from _section(report, verdict)
    if mended := report.summary.get("mended"):
        yield f"\n## Mended ({mended:,})\n"
        yield from (f"- {_code(url)}" for url, _ in report.mended(ENTRIES_SHOWN))
        yield from _rest("", mended - ENTRIES_SHOWN)
    if counts := report.advice_counts():
        yield "\n## Advice\n"
        for kind, count in counts.items():
            yield f"- {ADVICE[kind]} ({count:,})"
            yield from (
                f"  - {_code(each.url)} {_code(each.detail)}".rstrip() for each in report.advice(kind, ITEMS_SHOWN)
            )
            yield from _rest("  ", count - ITEMS_SHOWN)
    if report.summary["hosts"] > 1:
        yield from _hosts(report)


def _section(report: Report, verdict: Verdict) -> Iterator[str]:
    if remaining := report.new_count(verdict):
        yield f"\n## {HEADINGS[verdict]} ({remaining:,}{' new' if report.has_baseline and verdict in FAULTS else ''})\n"
        for entry in islice(report.entries(verdict, shown_per_fold=ITEMS_SHOWN), ENTRIES_SHOWN):
            yield from _entry(report, entry)
            remaining -= entry.size
        yield from _rest("", remaining)


def _entry(report: Report, entry: ProblemGroup) -> Iterator[str]:
    first = entry.problems[0]
    cause = first.finding.cause if PLAIN_WORDS.fullmatch(first.finding.cause) else _code(first.finding.cause)
    if first.fold is None:
        yield f"- {_code(first.finding.url)}: **{cause}** ({how_widely_linked(first)})"
        yield from _details(report, first, "  ")
        return
    yield f"- {entry.size:,} URLs {_code(first.fold)}: **{cause}**"
    for problem in entry.problems:
        yield f"  - {_code(problem.finding.url)} ({how_widely_linked(problem)})"
        yield from _details(report, problem, "    ")
    yield from _rest("  ", entry.size - len(entry.problems))


def _details(report: Report, problem: Problem, indent: str) -> Iterator[str]:
    yield from (f"{indent}- {words} {_code(text)}" for words, text in remarks(problem.finding))
    shown = places_shown(report, problem)
    for referrer in shown:
        yield f"{indent}- {_code(place(referrer))} {_code(referrer.text)}".rstrip()
    yield from _rest(indent, problem.links - len(shown))


def _hosts(report: Report) -> Iterator[str]:
    yield f"\n## Hosts ({report.summary['hosts']:,})\n"
    yield "| Host | Outcome | Title | Feeds | Script hosts |\n|---|---|---|---|---|"
    for host in report.hosts(HOSTS_SHOWN):
        cells = (host.host, host.outcome_in_words, host.title or "", " ".join(host.feeds), " ".join(host.script_hosts))
        # Renderers differ on a backslash before an escaped bar, so a bar in a cell becomes its look-alike.
        yield "| " + " | ".join(_code(cell.replace("|", "\N{DIVIDES}")) for cell in cells) + " |"
    yield from _rest("\n", report.summary["hosts"] - HOSTS_SHOWN)


def _rest(indent: str, count: int) -> Iterator[str]:
    if count > 0:
        yield f"{indent}- and {count:,} more, which the JSON report lists"


def _code(text: str) -> str:
    """Return a code span, in which nothing is markup, a link or a mention."""
    text = printable(text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…").strip()
    if "`" not in text:
        return f"`{text}`" if text else ""
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"
