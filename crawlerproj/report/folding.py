"""Folds problems that probably have one cause into one entry, for the reports that people read."""

from collections.abc import Callable
from functools import lru_cache

from crawlerproj.report.store import Store, web_authority

LEAST_WITH_ONE_CAUSE = 5
#: Sharing a directory with pages that work, or being a start, is weaker evidence.
LEAST_SIDE_BY_SIDE = 20

#: Gives the words that describe a fold, from a problem's id and recorded URL, or None.
Describer = Callable[[int, str], str | None]


class Folding:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._works_under = lru_cache(maxsize=4096)(store.has_working_under)

    def run(self) -> None:
        """Give each problem the first description that it shares with enough others of its verdict and cause."""
        self._fold(self._start, LEAST_SIDE_BY_SIDE)
        self._fold(self._dead_prefix, LEAST_WITH_ONE_CAUSE)
        self._fold(self._template, LEAST_WITH_ONE_CAUSE)
        self._fold(self._directory, LEAST_SIDE_BY_SIDE)

    def _fold(self, describe: Describer, least: int) -> None:
        db = self._store.db
        db.execute("CREATE TABLE candidates (problem INTEGER PRIMARY KEY, words TEXT, kind TEXT)")
        rows = db.execute("SELECT id, recorded_url, verdict || known || cause FROM problems WHERE fold IS NULL")
        db.executemany(
            "INSERT INTO candidates VALUES (?, ?, ?)",
            ((problem, words, kind) for problem, url, kind in rows if (words := describe(problem, url))),
        )
        db.execute(
            """
            UPDATE problems SET fold = (SELECT words FROM candidates WHERE problem = id) WHERE id IN (
                SELECT problem FROM (SELECT problem, count(*) OVER (PARTITION BY kind, words) AS size FROM candidates)
                WHERE size >= ?
            )
            """,
            (least,),
        )
        db.execute("DROP TABLE candidates")

    def _start(self, problem: int, url: str) -> str | None:
        return None if self._store.value("SELECT 1 FROM referrers WHERE problem = ?", problem) else "among the starts"

    def _dead_prefix(self, problem: int, url: str) -> str | None:
        """Find the widest directory around a URL in which nothing works, as after a section was moved."""
        if web_authority(url) is None:
            return None
        path = url.partition("#")[0].partition("?")[0]
        end = path.index("/", len("https://"))
        while end != -1:
            if not self._works_under(path[:end]):
                return f"under {self._store.naming.show(path[: end + 1])}"
            end = path.find("/", end + 1)
        return None

    def _template(self, problem: int, url: str) -> str | None:
        """A relative link in a template has another target on each page, but always the same ending and text."""
        text = self._store.value("SELECT text FROM referrers WHERE problem = ? ORDER BY page, line, text", problem)
        if text is None or web_authority(url) is None:
            return None
        ending = url[url.index("#") :] if "#" in url else url[url.rstrip("/").rindex("/") :]
        return f"ending in {ending}" + (f", linked as “{text}”" if text else "")

    def _directory(self, problem: int, url: str) -> str | None:
        if web_authority(url) is None:
            return None
        page, mark, _ = url.partition("#")
        if mark:
            return f"on {self._store.naming.show(page)}"
        directory = page.partition("?")[0].rpartition("/")[0]
        # To lie in the root is to have nothing in common.
        return None if directory.count("/") == 2 else f"in {self._store.naming.show(directory + '/')}"
