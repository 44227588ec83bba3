"""An earlier JSON report, whose faults are known and do not fail the run."""

import json
from pathlib import Path
from typing import Any

from crawlerproj.errors import InputError
from crawlerproj.report.judging import Judge
from crawlerproj.report.store import Store
from crawlerproj.report.verdicts import FAULTS, VERDICTS

#: The URL and the verdict of each fault.
Baseline = frozenset[tuple[str, str]]


def read_baseline(path: Path) -> Baseline:
    try:
        # Referrers are most of a report, and are dropped as they are read. json finds the encoding by itself.
        report = json.loads(path.read_bytes(), object_hook=lambda item: None if "page" in item else item)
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
    return frozenset(
        (problem["url"].encode(errors="replace").decode(), problem["verdict"])
        for problem in problems
        if problem["verdict"] in FAULTS
    )


def _is_problem(problem: Any) -> bool:
    return isinstance(problem, dict) and isinstance(problem.get("url"), str) and problem.get("verdict") in VERDICTS


def compare(store: Store, judge: Judge, baseline: Baseline, *, saw_everything: bool) -> None:
    """Mark the problems that are known, and list the baseline's faults that are gone.

    A fault is not mended just because this run could not look at it.
    """
    for url, verdict in baseline:
        if store.db.execute("UPDATE problems SET known = 1 WHERE verdict = ? AND url = ?", (verdict, url)).rowcount:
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
        if saw_everything and not in_doubt and not judge.ignores(url):
            store.db.execute("INSERT INTO mended VALUES (?, ?)", (url, verdict))
