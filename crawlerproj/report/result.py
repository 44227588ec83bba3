"""A finished report, as the formats see it. Whatever can be long is read from disk as it is written."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import attrgetter
from typing import Any, NamedTuple

import orjson

from crawlerproj.report.advice import ADVICE
from crawlerproj.report.store import STARTS, Store
from crawlerproj.report.verdicts import FAULTS, VERDICTS, Finding, Verdict

NO_LIMIT = -1
#: How many folders, starts or hosts `subject` names.
NAMED = 3
SELECT_PROBLEMS = f"""
    SELECT {", ".join(Finding._fields)}, id, known, fold,
        (SELECT count(*) FROM referrers WHERE problem = id) AS links,
        (SELECT count(DISTINCT page) FROM referrers WHERE problem = id) AS pages
    FROM problems
"""
SELECT_PAGES = """
    SELECT url, status, records.depth, clicks, links_in, links_out, title, description,
        json_extract(facts, '$.h1'), json_extract(facts, '$.declared'), indexable
    FROM records LEFT JOIN page_links USING (id) WHERE is_page ORDER BY url
"""


class Problem(NamedTuple):
    finding: Finding
    id: int
    #: The baseline has it.
    known: bool
    #: What it shares with others that probably have the same cause.
    fold: str | None
    #: How many places link it, and on how many pages.
    links: int
    pages: int

    @property
    def fails(self) -> bool:
        return self.finding.verdict in FAULTS and not self.known


class Referrer(NamedTuple):
    page: str
    line: int | None
    text: str
    #: For a page in a local folder, its file.
    file: str | None


class ProblemGroup(NamedTuple):
    """One problem, or a fold of several with the first few of them."""

    problems: list[Problem]
    size: int


class HostRow(NamedTuple):
    host: str
    url: str
    outcome: str
    status: int | None
    final_url: str
    title: str | None
    feeds: list[str]
    script_hosts: list[str]
    urls: int

    @property
    def outcome_in_words(self) -> str:
        return f"HTTP {self.status}" if self.outcome == "http" else self.outcome


class PageRow(NamedTuple):
    url: str
    status: int
    #: In a folder, the clicks from its home page, or None if no link leads there.
    depth: int | None
    #: How many other pages link it, and how many other URLs it links.
    links_in: int
    links_out: int
    title: str | None
    description: str | None
    h1: str | None
    canonical: str | None
    indexable: bool


class Advice(NamedTuple):
    kind: str
    url: str
    detail: str


class OutcomeCount(NamedTuple):
    """How many URLs had one outcome. `kind` is `ok`, `redirect` or a verdict."""

    label: str
    kind: str
    urls: int


@dataclass
class Report:
    store: Store
    summary: dict[str, int]
    outcomes: list[OutcomeCount]
    has_baseline: bool
    warnings: list[str] = field(default_factory=list)
    #: What was assumed or left out, with no doubt about the result.
    notes: list[str] = field(default_factory=list)
    #: Why the check proves nothing, where that is so.
    incomplete: str | None = None

    @property
    def failing(self) -> int:
        return self.summary["new"] if self.has_baseline else sum(self.summary[verdict] for verdict in FAULTS)

    @property
    def exit_code(self) -> int:
        return 2 if self.incomplete else 1 if self.failing else 0

    def lacks_check(self) -> bool:
        """Tell whether pages were crawled without `check`, as in a survey."""
        return self.store.has_record("is_page AND role IS NULL")

    def subject(self) -> str:
        """Name what was checked: the folders, or else the first few starts, or else hosts."""
        names = self.store.naming.targets()
        for query in (STARTS, "SELECT DISTINCT host FROM records WHERE host NOT NULL"):
            names = names or [name for (name,) in self.store.db.execute(f"{query} ORDER BY 1 LIMIT {NAMED + 1}")]
        return ", ".join(names[:NAMED]) + (" and more" if len(names) > NAMED else "")

    def period(self) -> tuple[str | None, str | None]:
        """Return the minutes, in UTC, in which the first and the last URL were fetched."""
        query = "SELECT min(time), max(time) FROM (SELECT strftime('%Y-%m-%d %H:%M', fetched_at) AS time FROM records)"
        first, last = self.store.db.execute(query).fetchone()
        return first, last

    def problems(self) -> Iterator[Problem]:
        """Yield problems by verdict, the worst first, then those that are new, then by URL."""
        query = f"{SELECT_PROBLEMS} WHERE verdict = ? ORDER BY known, url"
        for verdict in VERDICTS:
            yield from map(_problem, self.store.db.execute(query, (verdict,)))

    def most_urgent(self, limit: int) -> Iterator[Problem]:
        """Yield new faults, known ones and then the rest, and of each those on most pages first."""
        query = f"{SELECT_PROBLEMS} ORDER BY verdict NOT IN (?, ?), known, pages DESC, links DESC, url, verdict LIMIT ?"
        return map(_problem, self.store.db.execute(query, (*FAULTS, limit)))

    def place_counts(self) -> list[int]:
        """Return how many places link each problem."""
        return [count for (count,) in self.store.db.execute("SELECT count(*) FROM referrers GROUP BY problem")]

    def entries(self, verdict: Verdict, *, shown_per_fold: int) -> Iterator[ProblemGroup]:
        """Yield a verdict's problems for people to read: folded, the largest fold first, and without the known."""
        db = self.store.db
        chosen = "WHERE verdict = ? AND known = 0 AND fold"
        folds = f"SELECT fold, cause, count(*) FROM problems {chosen} NOT NULL GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2"
        for fold, cause, size in db.execute(folds, (verdict,)):
            query = f"{SELECT_PROBLEMS} {chosen} = ? AND cause = ? ORDER BY url LIMIT ?"
            yield ProblemGroup(list(map(_problem, db.execute(query, (verdict, fold, cause, shown_per_fold)))), size)
        for row in db.execute(f"{SELECT_PROBLEMS} {chosen} IS NULL ORDER BY url", (verdict,)):
            yield ProblemGroup([_problem(row)], 1)

    def new_count(self, verdict: Verdict) -> int:
        """Count a verdict's problems that are not in the baseline."""
        return int(self.store.value("SELECT count(*) FROM problems WHERE verdict = ? AND known = 0", verdict))

    def referrers(self, problem: Problem) -> Iterator[Referrer]:
        query = "SELECT page, nullif(line, 0), text, file FROM referrers WHERE problem = ? ORDER BY page, line, text"
        return map(Referrer._make, self.store.db.execute(query, (problem.id,)))

    def sample_referrers(self, problem: Problem, limit: int, per_page: int) -> list[Referrer]:
        """Return the first few places on each page, so that one page with many does not crowd out the others."""
        pages = groupby(self.referrers(problem), attrgetter("page"))
        return list(islice((place for _, places in pages for place in islice(places, per_page)), limit))

    def mended(self, limit: int = NO_LIMIT) -> Iterator[tuple[str, str]]:
        """Yield the URL and the former verdict of each fault of the baseline that is gone."""
        return self.store.db.execute("SELECT url, verdict FROM mended ORDER BY url, verdict LIMIT ?", (limit,))

    def unchecked(self, reason: str, limit: int = NO_LIMIT) -> Iterator[str]:
        query = "SELECT url FROM unchecked WHERE reason = ? ORDER BY url LIMIT ?"
        return (url for (url,) in self.store.db.execute(query, (reason, limit)))

    def advice(self, kind: str, limit: int = NO_LIMIT) -> Iterator[Advice]:
        query = "SELECT kind, url, detail FROM advice WHERE kind = ? ORDER BY detail, url LIMIT ?"
        return map(Advice._make, self.store.db.execute(query, (kind, limit)))

    def advice_counts(self) -> dict[str, int]:
        counts = dict(self.store.db.execute("SELECT kind, count(*) FROM advice GROUP BY kind"))
        return {kind: counts[kind] for kind in ADVICE if kind in counts}

    def pages(self) -> Iterator[PageRow]:
        naming = self.store.naming
        for url, status, depth, clicks, *cells, indexable in self.store.db.execute(SELECT_PAGES):
            cells[-1] = cells[-1] and naming.show(cells[-1])
            depth = clicks if naming.folder_of(url) else depth
            yield PageRow._make((naming.show(url), status, depth, *cells, bool(indexable)))

    def hosts(self, limit: int = NO_LIMIT) -> Iterator[HostRow]:
        query = f"SELECT {', '.join(HostRow._fields)} FROM hosts ORDER BY host LIMIT ?"
        for *before, feeds, script_hosts, urls in self.store.db.execute(query, (limit,)):
            yield HostRow._make((*before, orjson.loads(feeds), orjson.loads(script_hosts), urls))

    def host_outcomes(self) -> dict[str, int]:
        return dict(self.store.db.execute("SELECT outcome, count(*) FROM hosts GROUP BY 1 ORDER BY 2 DESC, 1"))


def _problem(row: Any) -> Problem:
    *fields, problem, known, fold, links, pages = row
    finding = Finding._make(fields)
    finding = finding._replace(
        redirects=tuple(orjson.loads(fields[Finding._fields.index("redirects")])), suspect=bool(finding.suspect)
    )
    return Problem(finding, problem, bool(known), fold, links, pages)
