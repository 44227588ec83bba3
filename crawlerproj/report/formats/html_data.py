"""What the HTML report holds: as much as a browser opens at once, and how much that leaves out."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from crawlerproj.report.advice import ADVICE
from crawlerproj.report.phrases import HEADINGS, TEMPLATE_PAGES, UNCHECKED, headline, remarks, totals
from crawlerproj.report.result import HostRow, PageRow, Report
from crawlerproj.report.verdicts import FAULTS, VERDICTS, failure

PROBLEMS = 200_000
PLACES = 400_000
ROWS_PER_TABLE = 100_000

Row = tuple[object, ...]


class PageData:
    """Read `tables` to its end, and then `about`, which counts what they held."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._held = Counter[str]()
        #: Each page that links a problem, with its file, and its number in the table of sources.
        self._sources: dict[tuple[str, str | None], int] = {}
        #: Likewise what problems have in common. A browser takes as long to open the file as the file is long.
        self._shared: dict[Row, int] = {}
        self._places_per_problem = report.place_counts()

    def tables(self) -> Iterator[tuple[str, str, Iterator[Row]]]:
        """Yield each table's name, its columns and its rows."""
        report = self._report
        mended = ((url, verdict.replace("_", " ")) for url, verdict in report.mended(ROWS_PER_TABLE))
        tables: list[tuple[str, str, Iterable[Row]]] = [
            ("problems", "url shared links pages places", self._problems()),
            ("shared", "verdict cause isKnown fold remarks hasMend", self._shared),
            ("sources", "url file", self._sources),
            ("pages", " ".join(PageRow._fields), islice(report.pages(), ROWS_PER_TABLE)),
            ("advice", "url kind detail isPage", self._advice()),
            ("hosts", "host url final_url outcome tone fails title urls feeds scripts", self._hosts()),
            ("mended", "url was", mended),
            ("unchecked", "url reason", self._unchecked()),
        ]
        return ((name, columns, self._counted(name, rows)) for name, columns, rows in tables)

    def about(self) -> dict[str, Any]:
        report, summary = self._report, self._report.summary
        sizes = {
            "problems": sum(summary[verdict] for verdict in VERDICTS),
            "places": sum(self._places_per_problem),
            "pages": summary["pages"],
            "advice": sum(report.advice_counts().values()),
            "hosts": summary["hosts"],
            "mended": summary.get("mended", 0),
            "unchecked": sum(summary[reason] for reason in UNCHECKED),
        }
        return {
            "site": report.subject() or "no records",
            "date": _period(*report.period()),
            "headline": headline(report),
            "incomplete": report.incomplete,
            "exitCode": report.exit_code,
            "summary": summary,
            "new": {verdict: report.new_count(verdict) for verdict in FAULTS if report.has_baseline},
            "totals": totals(report, with_verdicts=False),
            "warnings": report.warnings,
            "outcomes": [outcome._asdict() for outcome in report.outcomes],
            "verdicts": HEADINGS,
            "faults": FAULTS,
            "templatePages": TEMPLATE_PAGES,
            "sizes": sizes,
            "held": {name: self._held[name] for name in sizes},
        }

    def _counted(self, name: str, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self._held[name] += 1
            yield row

    def _problems(self) -> Iterator[Row]:
        limit = _fair_share(self._places_per_problem, PLACES)
        for problem in self._report.most_urgent(PROBLEMS):
            per_page = limit if problem.links <= limit else max(1, limit // problem.pages)
            places = [
                (self._sources.setdefault((each.page, each.file), len(self._sources)), each.line, each.text)
                for each in self._report.sample_referrers(problem, limit, per_page)
            ]
            self._held["places"] += len(places)
            found = problem.finding
            has_mend = bool(found.suggestion or found.moved_to)
            shared = (found.verdict, found.cause, problem.known, problem.fold, tuple(remarks(found)), has_mend)
            yield found.url, self._shared.setdefault(shared, len(self._shared)), problem.links, problem.pages, places

    def _advice(self) -> Iterator[Row]:
        limit = _fair_share(list(self._report.advice_counts().values()), ROWS_PER_TABLE)
        for kind, url, detail in chain.from_iterable(self._report.advice(kind, limit) for kind in ADVICE):
            yield url, ADVICE[kind], detail, kind != "long_redirect"

    def _unchecked(self) -> Iterator[Row]:
        limit = _fair_share([self._report.summary[reason] for reason in UNCHECKED], ROWS_PER_TABLE)
        return ((url, words) for reason, words in UNCHECKED.items() for url in self._report.unchecked(reason, limit))

    def _hosts(self) -> Iterator[Row]:
        for host in self._report.hosts(ROWS_PER_TABLE):
            tone, outcome = _outcome(host)
            ends = (host.host, host.url, host.final_url if host.final_url != host.url else None)
            yield (*ends, outcome, tone, tone in VERDICTS, host.title, host.urls, host.feeds, host.script_hosts)


def _fair_share(sizes: list[int], budget: int) -> int:
    """Return how much of each list fits in a budget, where only the longest are cut and none is left empty."""
    limits, lists = range(1, budget + 1), Counter(sizes).items()
    return bisect_right(limits, budget, key=lambda limit: sum(min(size, limit) * n for size, n in lists)) or 1


def _outcome(host: HostRow) -> tuple[str, str]:
    """Return a verdict, `ok` or `redirect`, and words that keep a host's own answer apart from where it leads."""
    if host.outcome == "redirect":
        return "redirect", "redirect, not followed"
    error = {"ok": None, "dead_redirect": "dns_not_found"}.get(host.outcome, host.outcome)
    tone, words = failure(host.status, error) or ("ok", "OK")
    return tone, words if host.final_url == host.url or error == "redirect_loop" else f"redirect, then {words}"


def _period(first: str | None, last: str | None) -> str:
    if first is None or last is None:
        return ""
    return f"{first} UTC" if first == last else f"{first} to {last.removeprefix(first[: len('2000-01-01 ')])} UTC"
