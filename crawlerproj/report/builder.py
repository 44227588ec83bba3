"""From loaded records to a finished report."""

from collections import Counter
from collections.abc import Sequence

from crawlerproj.report.advice import advise
from crawlerproj.report.baseline import Baseline, compare
from crawlerproj.report.coverage import BLOCKED, UNFOLLOWED, UNREAD, UNSEEN, coverage_warnings, why_incomplete
from crawlerproj.report.folding import Folding
from crawlerproj.report.host_rows import list_hosts
from crawlerproj.report.ignore_rules import IgnoreRules
from crawlerproj.report.judge import Judge
from crawlerproj.report.link_join import LinkJoin
from crawlerproj.report.page_links import PageLinks
from crawlerproj.report.phrases import UNCHECKED
from crawlerproj.report.result import OutcomeCount, Report
from crawlerproj.report.store import Store
from crawlerproj.report.suspicions import excuse_shown_addresses
from crawlerproj.report.verdicts import FAULTS, VERDICTS, failure


def build_report(
    store: Store,
    rules: IgnoreRules,
    baseline: Baseline | None,
    warnings: Sequence[str] = (),
    incomplete: str | None = None,
    *,
    with_pages: bool = True,
    is_of_a_site: bool = True,
) -> Report:
    """Judge the records in a store. `warnings` and `incomplete` are what the caller knows and the records do not."""
    judge = Judge(store, rules)
    page_links = PageLinks(store) if with_pages else None
    join = LinkJoin(store, judge, page_links)
    links = join.run()
    if page_links:
        page_links.finish()
    excuse_shown_addresses(store)
    store.db.create_function("is_on_crawled_site", 1, store.is_on_crawled_site)
    advise(store)
    list_hosts(store)
    summary = _summarize(store, links) | ({"clean_url_links": join.clean_url_links} if store.naming.folders else {})
    incomplete = incomplete or why_incomplete(store, summary, is_of_a_site=is_of_a_site)
    if baseline is not None:
        missed = summary["unchecked_internal"] or summary["beyond_depth"] or store.has_record(UNSEEN)
        compare(store, judge, baseline, is_complete=not incomplete, read_all_pages=not missed)
        known = store.value("SELECT count(*) FROM problems WHERE known")
        new = sum(summary[verdict] for verdict in FAULTS) - known
        summary |= {"new": new, "known": known, "mended": store.value("SELECT count(*) FROM mended")}
    Folding(store).run()
    store.db.execute("CREATE INDEX in_order ON problems (verdict, known, url)")
    store.db.execute("CREATE INDEX in_folds ON problems (verdict, known, fold, cause, url) WHERE fold NOT NULL")
    report = Report(store, summary, _count_outcomes(store), baseline is not None, incomplete=incomplete)
    folders = store.naming.folders
    report.warnings = [*warnings, *(each for folder in folders for each in folder.warnings), *coverage_warnings(report)]
    report.notes = [note for folder in folders for note in folder.notes]
    if count := join.clean_url_links:
        report.notes.append(f"Links that need a host which gives a.html for /a: {count:,} (--no-clean-urls).")
    return report


def _summarize(store: Store, links: int) -> dict[str, int]:
    verdicts = dict(store.db.execute("SELECT verdict, count(*) FROM problems GROUP BY verdict"))
    reasons = dict(store.db.execute("SELECT reason, count(*) FROM unchecked GROUP BY reason"))
    urls, pages, unread, blocked, unfollowed = store.db.execute(
        f"SELECT count(*), count(*) FILTER (WHERE is_page), count(*) FILTER (WHERE {UNREAD}),"
        f" count(*) FILTER (WHERE {BLOCKED}), count(*) FILTER (WHERE {UNFOLLOWED}) FROM records"
    ).fetchone()
    return {
        "pages": pages,
        "links": links,
        "urls": urls,
        "hosts": store.value("SELECT count(*) FROM hosts"),
        **{verdict: verdicts.get(verdict, 0) for verdict in VERDICTS},
        "unread_pages": unread,
        "blocked_pages": blocked,
        "unfollowed_pages": unfollowed,
        **{reason: reasons.get(reason, 0) for reason in UNCHECKED},
    }


def _count_outcomes(store: Store) -> list[OutcomeCount]:
    counts: Counter[tuple[str, str]] = Counter()
    rows = store.db.execute("SELECT status, error, redirect_to NOT NULL, count(*) FROM records GROUP BY 1, 2, 3")
    for status, error, redirects, urls in rows:
        kind, label = failure(status, error) or (("redirect", "redirect") if redirects else ("ok", "OK"))
        counts[label, kind] += urls
    outcomes = (OutcomeCount(label, kind, urls) for (label, kind), urls in counts.items())
    return sorted(outcomes, key=lambda outcome: (-outcome.urls, outcome.label))
