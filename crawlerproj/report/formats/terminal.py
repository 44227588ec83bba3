"""The report as a terminal or a CI log shows it. What matters most comes last, where the eye lands."""

import os
from itertools import islice
from typing import TextIO

from crawlerproj.report.advice import ADVICE
from crawlerproj.report.phrases import HEADINGS, headline, how_widely_linked, place, places_shown, remarks, totals
from crawlerproj.report.result import Problem, ProblemGroup, Report
from crawlerproj.report.verdicts import FAULTS, VERDICTS, Verdict
from crawlerproj.text import printable

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "1;31", "1;32", "1;33", "1;36"
COLOURS: dict[Verdict, str] = {"broken": RED, "missing_fragment": RED, "unverified": YELLOW, "moved": CYAN}
FAULTS_SHOWN = 200
OTHERS_SHOWN = 30
SHOWN_PER_FOLD = 5
#: The other kinds are only counted, since many sites have them on every page.
ADVICE_LISTED = ("only_in_sitemap", "not_in_sitemap", "long_redirect")
LONGEST_TEXT = 80
THE_REST = "see --report FILE.html or FILE.json"


def write(report: Report, out: TextIO) -> None:
    _Printer(report, out).print_report()


def _quoted(text: str | None) -> str:
    if not text:
        return ""
    return f' "{text}"' if len(text) <= LONGEST_TEXT else f' "{text[:LONGEST_TEXT]}..."'


class _Printer:
    def __init__(self, report: Report, out: TextIO) -> None:
        self._report = report
        self._out = out
        is_terminal = out.isatty() and os.environ.get("TERM") != "dumb"
        self._in_colour = (is_terminal or bool(os.environ.get("FORCE_COLOR"))) and not os.environ.get("NO_COLOR")

    def print_report(self) -> None:
        report = self._report
        if report.summary["hosts"] > 1 and report.lacks_check():
            self._print_hosts()
        self._print_advice()
        self._print_mended()
        for verdict in reversed(VERDICTS):
            self._print_section(verdict)
        for warning in report.warnings:
            self._line(0, ("Warning:", YELLOW), warning)
        for sentence in totals(report):
            self._line(0, sentence)
        self._line(0, (f"{headline(report)}.", RED if report.exit_code else GREEN))

    def _print_hosts(self) -> None:
        self._line(0, ("Hosts", BOLD))
        for host in self._report.hosts(OTHERS_SHOWN):
            lists = (("feeds", host.feeds), ("scripts from", host.script_hosts))
            extras = "; ".join(f"{words} {' '.join(values)}" for words, values in lists if values)
            self._line(1, "-", (f"{host.host}:", BOLD), host.outcome_in_words, _quoted(host.title), (extras, DIM))
        self._print_rest(1, self._report.summary["hosts"] - OTHERS_SHOWN)
        self._line(0)
        self._line(0, ("Hosts by outcome", BOLD))
        counts = self._report.host_outcomes()
        width = len(f"{max(counts.values()):,}")
        for label, count in counts.items():
            self._line(1, f"{count:>{width},} ", label)
        self._line(0)

    def _print_advice(self) -> None:
        if counts := self._report.advice_counts():
            self._line(0, ("Advice", BOLD), (f"(for every page, {THE_REST})", DIM))
            for kind, count in counts.items():
                self._line(1, f"{ADVICE[kind]} ({count:,})")
                for advice in self._report.advice(kind, SHOWN_PER_FOLD if kind in ADVICE_LISTED else 0):
                    self._line(2, "-", advice.url, (advice.detail, DIM))
            self._line(0)

    def _print_mended(self) -> None:
        if mended := self._report.summary.get("mended"):
            self._line(0, (f"Mended ({mended:,})", GREEN))
            for url, _ in self._report.mended(FAULTS_SHOWN):
                self._line(1, "-", url)
            self._print_rest(1, mended - FAULTS_SHOWN)
            self._line(0)

    def _print_section(self, verdict: Verdict) -> None:
        remaining = self._report.new_count(verdict)
        if not remaining:
            return
        new = " new" if self._report.has_baseline and verdict in FAULTS else ""
        self._line(0, (f"{HEADINGS[verdict]} ({remaining:,}{new})", COLOURS[verdict]))
        entries = self._report.entries(verdict, shown_per_fold=SHOWN_PER_FOLD)
        for entry in islice(entries, FAULTS_SHOWN if verdict in FAULTS else OTHERS_SHOWN):
            self._print_entry(entry)
            remaining -= entry.size
        self._print_rest(1, remaining)
        self._line(0)

    def _print_entry(self, entry: ProblemGroup) -> None:
        first = entry.problems[0]
        cause = (f"{first.finding.cause}:", COLOURS[first.finding.verdict])
        if first.fold is None:
            self._line(1, cause, (first.finding.url, BOLD), (f"({how_widely_linked(first)})", DIM))
            self._print_details(2, first)
            return
        self._line(1, cause, (f"{entry.size:,} URLs {first.fold}", BOLD))
        for problem in entry.problems:
            self._line(2, "-", problem.finding.url, (f"({how_widely_linked(problem)})", DIM))
            self._print_details(4, problem)
        self._print_rest(2, entry.size - len(entry.problems))

    def _print_details(self, indent: int, problem: Problem) -> None:
        for words, text in remarks(problem.finding):
            self._line(indent, (words, DIM), text)
        shown = places_shown(self._report, problem)
        for referrer in shown:
            self._line(indent, place(referrer), (_quoted(referrer.text), DIM))
        if problem.fold is None:
            self._print_rest(indent, problem.links - len(shown))

    def _print_rest(self, indent: int, count: int) -> None:
        if count > 0:
            self._line(indent, (f"and {count:,} more; {THE_REST}", DIM))

    def _line(self, indent: int, *parts: str | tuple[str, str]) -> None:
        """Print one line of plain and styled parts. Every character of the report passes through here."""
        words = []
        for part in parts:
            text, style = (part, "") if isinstance(part, str) else part
            if text:
                words.append(f"\x1b[{style}m{printable(text)}\x1b[0m" if style and self._in_colour else printable(text))
        self._out.write(f"{'  ' * indent}{' '.join(words)}\n")
