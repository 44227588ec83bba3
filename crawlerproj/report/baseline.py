"""An earlier JSON report, whose faults are known and do not fail the run."""

import json
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from crawlerproj.errors import InputError
from crawlerproj.report.judge import Judge
from crawlerproj.report.store import Store
from crawlerproj.report.verdicts import FAULTS, VERDICTS

#: The URL and the verdict of each fault, and the pages that linked it.
Baseline = Mapping[tuple[str, str], Collection[str]]
GONE = (404, 410)


def read_baseline(path: Path) -> Baseline:
    try:
        # json finds the encoding by itself.
        content = path.read_bytes()
        if not content.strip(b"\0\t\n\r \xbb\xbf\xef\xfe\xff"):
            raise InputError(f"the baseline {path} is empty; --report {path} without --baseline writes one")
        report = json.loads(content, object_hook=_shrink_referrer)
    except OSError as error:
        raise InputError(f"cannot read the baseline {path}: {error.strerror}; --report FILE.json writes one") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"the baseline {path} is not a JSON report: {error}") from None
    problems = report.get("problems") if isinstance(report, dict) else None
    if not isinstance(problems, list):
        raise InputError(f"the baseline {path} is not a JSON report: it has no list of problems")
    for number, problem in enumerate(problems, 1):
        if not _is_problem(problem):
            raise InputError(
                f"the baseline {path}: problem {number} needs a url, and one of the verdicts {', '.join(VERDICTS)}"
            )
    return {
        (_well_formed(problem["url"]), problem["verdict"]): _pages_of(problem)
        for problem in problems
        if problem["verdict"] in FAULTS
    }


def _shrink_referrer(item: dict[str, Any]) -> object:
    """Referrers are most of a report, and only their pages are needed."""
    return sys.intern(_well_formed(item["page"])) if isinstance(item.get("page"), str) else item


def _pages_of(problem: dict[str, Any]) -> list[str]:
    referrers = problem.get("referrers")
    return [page for page in referrers if isinstance(page, str)] if isinstance(referrers, list) else []


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()


def _is_problem(problem: Any) -> bool:
    return isinstance(problem, dict) and isinstance(problem.get("url"), str) and problem.get("verdict") in VERDICTS


def compare(store: Store, judge: Judge, baseline: Baseline, *, is_complete: bool, read_all_pages: bool) -> None:
    """Mark the problems that are known, and list the baseline's faults that are gone.

    A fault is not mended just because this run could not look at it, or at the pages that linked it.
    """
    mark = "UPDATE problems SET known = 1 WHERE verdict = ? AND url = ?"
    for (url, verdict), pages in baseline.items():
        # The baseline may be from before the site's path was known.
        if any(store.db.execute(mark, (verdict, name)).rowcount for name in (url, store.naming.under_site_path(url))):
            continue
        target = url.partition("#")[0]
        in_doubt = store.value(
            """
            SELECT 1 FROM problems WHERE verdict IN ('broken', 'unverified') AND url IN (?1, ?2)
            UNION ALL SELECT 1 FROM unchecked WHERE url IN (?1, ?2)
            """,
            url,
            target,
        )
        if not is_complete or in_doubt or judge.ignores(url):
            continue
        if read_all_pages or store.record(url) or all(_is_read_or_gone(store, page) for page in pages):
            store.db.execute("INSERT INTO mended VALUES (?, ?)", (url, verdict))


def _is_read_or_gone(store: Store, page: str) -> bool:
    record = store.record(page)
    return record is not None and (record.error is None or record.status in GONE)
