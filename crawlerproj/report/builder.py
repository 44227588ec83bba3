"""From loaded records to a finished report."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from crawlerproj.report.advice import advise
from crawlerproj.report.baseline import GONE, Baseline, compare
from crawlerproj.report.folding import Folding
from crawlerproj.report.host_rows import list_hosts
from crawlerproj.report.ignore_rules import IgnoreRules
from crawlerproj.report.judge import Judge
from crawlerproj.report.link_join import Join
from crawlerproj.report.phrases import EXAMPLES, UNCHECKED
from crawlerproj.report.result import Report, Tally
from crawlerproj.report.store import Store, web_authority
from crawlerproj.report.verdicts import FAULTS, VERDICTS, failure
from crawlerproj.text import counted

OURS = "coalesce(role, 'page') = 'page'"
UNREAD = f"{OURS} AND error IN ('too_large', 'too_complex', 'failed') AND status < 400 AND may_be_html"
BLOCKED = f"""{OURS} AND (
    error IN ('robots', 'throttled', 'trap', 'private_address', 'timeout', 'dns_failed', 'proxy', 'given_up')
    OR status IN (401, 403, 429)
)"""
UNFOLLOWED = "is_unfollowed AND is_on_crawled_site(url)"
#: A page in scope that may well have links, which this run did not see.
UNSEEN = f"{OURS} AND error NOT NULL AND error != 'invalid_url' AND may_be_html AND coalesce(status, 0) NOT IN {GONE}"
ELSEWHERE = "NOT is_on_crawled_site(url)"
#: With a 5xx to CONNECT, the proxy works and cannot reach that one host.
PROXY_IS_DOWN = f"error = 'proxy' AND error_detail NOT GLOB '*answered 5?? to CONNECT*' AND {ELSEWHERE}"


def build_report(
    store: Store,
    rules: IgnoreRules,
    baseline: Baseline | None,
    warnings: Sequence[str] = (),
    incomplete: str | None = None,
) -> Report:
    """Judge the records in a store. `warnings` and `incomplete` are what the caller knows and the records do not."""
    judge = Judge(store, rules)
    links = Join(store, judge).run()
    has_pages_at = lru_cache(maxsize=4096)(store.has_pages_at)
    store.db.create_function("is_on_crawled_site", 1, lambda url: has_pages_at(web_authority(url)))
    advise(store)
    list_hosts(store)
    summary = _summarize(store, links)
    incomplete = incomplete or _why_nothing_was_checked(store, summary)
    if baseline is not None:
        missed = summary["unchecked_internal"] or summary["beyond_depth"] or _any_record(store, UNSEEN)
        compare(store, judge, baseline, is_complete=not incomplete, read_all_pages=not missed)
        known = store.value("SELECT count(*) FROM problems WHERE known")
        new = sum(summary[verdict] for verdict in FAULTS) - known
        summary |= {"new": new, "known": known, "mended": store.value("SELECT count(*) FROM mended")}
    Folding(store).run()
    store.db.execute("CREATE INDEX in_order ON problems (verdict, known, url)")
    store.db.execute("CREATE INDEX in_folds ON problems (verdict, known, fold, cause, url) WHERE fold NOT NULL")
    report = Report(store, summary, _tally(store), baseline is not None, incomplete=incomplete)
    report.warnings = [*warnings, *_gaps(report)]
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


def _why_nothing_was_checked(store: Store, summary: dict[str, int]) -> str | None:
    if not summary["urls"]:
        return "there are no records"
    if not summary["pages"]:
        return "no HTML page could be read"
    if url := store.value(f"SELECT min(url) FROM records WHERE {OURS} AND error = 'given_up' AND NOT {ELSEWHERE}"):
        return f"{web_authority(url)} stopped answering, so some of its pages were not read"
    if _any_record(store, PROXY_IS_DOWN) and not _another_site_answered(store):
        return "the proxy failed, and no other site could be reached"
    return None


def _any_record(store: Store, condition: str) -> bool:
    return bool(store.value(f"SELECT 1 FROM records WHERE {condition}"))


def _another_site_answered(store: Store) -> bool:
    return _any_record(store, f"(status NOT NULL OR error IN ('robots', 'throttled')) AND {ELSEWHERE}")


def _tally(store: Store) -> list[Tally]:
    counts: Counter[tuple[str, str]] = Counter()
    rows = store.db.execute("SELECT status, error, redirect_to NOT NULL, count(*) FROM records GROUP BY 1, 2, 3")
    for status, error, redirects, urls in rows:
        kind, label = failure(status, error) or (("redirect", "redirect") if redirects else ("ok", "OK"))
        counts[label, kind] += urls
    tallies = (Tally(label, kind, urls) for (label, kind), urls in counts.items())
    return sorted(tallies, key=lambda tally: (-tally.urls, tally.label))


def _gaps(report: Report) -> list[str]:
    """Say what the check did not see, so that a clean result is not taken for more than it is."""
    store, summary = report.store, report.summary

    def examples(condition: str) -> str:
        rows = store.db.execute(f"SELECT url FROM records WHERE {condition} ORDER BY url LIMIT {EXAMPLES}")
        return ", ".join(store.naming.show(url) for (url,) in rows)

    gaps = []
    if report.lacks_check():
        gaps.append(
            "The crawl ran without check=true, so assets, fragments and links out of its scope were not checked."
        )
    elif missing := summary["unchecked_internal"]:
        gaps.append(
            f"No record for {counted(missing, 'linked URL')} on the crawled sites, such as "
            f"{', '.join(report.unchecked('unchecked_internal', EXAMPLES))}. Unless scope, allow, deny or nofollow "
            "left them out, the crawl was cut short or a file of records is missing."
        )
    if unread := summary["unread_pages"]:
        gaps.append(
            f"Links were not read on {counted(unread, 'page')} too large or complex, such as {examples(UNREAD)}."
        )
    if blocked := summary["blocked_pages"]:
        gaps.append(f"No access to {counted(blocked, 'URL')} in scope, such as {examples(BLOCKED)}.")
    if unfollowed := summary["unfollowed_pages"]:
        gaps.append(
            f"Links were not read on {counted(unfollowed, 'page')} of the crawled sites, such as "
            f"{examples(UNFOLLOWED)}: out of scope, only embedded, or linked only from pages marked nofollow, "
            "which -s ROBOTSTXT_OBEY=false follows."
        )
    if _any_record(store, f"error IN ('dns_failed', 'proxy') AND {ELSEWHERE}") and not _another_site_answered(store):
        gaps.append("No other site answered. The name server or the proxy may be down.")
    if summary["beyond_depth"]:
        gaps.append(f"The depth limit cut off {counted(summary['beyond_depth'], 'URL')}.")
    if summary["pages"] and not summary["links"]:
        gaps.append("No page has any link. Links that scripts add are not seen.")
    if store.value("SELECT 1 FROM records WHERE role = 'sitemap'") and not store.value("SELECT 1 FROM listed"):
        gaps.append("No sitemap that lists pages was found.")
    elif (listed := store.value("SELECT min(url) FROM listed")) and not _any_record(
        store, "url IN (SELECT url FROM listed)"
    ):
        gaps.append(f"The sitemap was not compared with the links: no page of it is in scope, such as {listed}.")
    return gaps
