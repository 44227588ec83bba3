"""What a check did not see, so that a clean result is not taken for more than it is."""

from crawlerproj.report.baseline import GONE
from crawlerproj.report.blind_checks import SHELL, why_blind
from crawlerproj.report.phrases import EXAMPLES
from crawlerproj.report.result import Report
from crawlerproj.report.store import Store, web_authority
from crawlerproj.text import counted

# Conditions on the table of records.
IN_SCOPE = "coalesce(role, 'page') = 'page'"
UNREAD = f"{IN_SCOPE} AND error IN ('too_large', 'too_complex', 'failed') AND status < 400 AND may_be_html"
UNREAD_SHEET = "role = 'checked' AND error = 'too_complex' AND status < 400 AND NOT may_be_html"
BLOCKED = f"""{IN_SCOPE} AND (
    error IN ('robots', 'throttled', 'trap', 'private_address', 'timeout', 'dns_failed', 'proxy', 'given_up', 'blocked')
    OR status IN (401, 403, 429) OR bot_wall NOT NULL
)"""
# With AND, SQLite may call the function for every row.
UNFOLLOWED = "CASE WHEN is_unfollowed THEN is_on_crawled_site(url) END"
#: A page in scope that may well have links, which this run did not see.
UNSEEN = (
    f"{IN_SCOPE} AND error NOT NULL AND error != 'invalid_url' AND may_be_html AND coalesce(status, 0) NOT IN {GONE}"
)
EXTERNAL = "NOT is_on_crawled_site(url)"
#: With a 5xx to CONNECT, the proxy works and cannot reach that one host.
PROXY_IS_DOWN = f"error = 'proxy' AND error_detail NOT GLOB '*answered 5?? to CONNECT*' AND {EXTERNAL}"


def why_incomplete(store: Store, summary: dict[str, int], *, is_of_a_site: bool) -> str | None:
    """Return why the check proves nothing, where that is so."""
    if not summary["urls"]:
        return "there are no records"
    if not store.has_record("is_page AND bot_wall IS NULL"):
        return "no HTML page could be read"
    if url := store.value(f"SELECT min(url) FROM records WHERE {IN_SCOPE} AND error = 'given_up' AND NOT {EXTERNAL}"):
        return f"{web_authority(url)} stopped answering, so some of its pages were not read"
    if store.has_record(PROXY_IS_DOWN) and not _another_site_answered(store):
        return "the proxy failed, and no other site could be reached"
    if store.has_record("is_page AND role IS NULL"):
        return None
    return why_blind(store, summary["pages"], is_of_a_site=is_of_a_site)


def coverage_warnings(report: Report) -> list[str]:
    store, summary = report.store, report.summary

    def examples(condition: str) -> str:
        rows = store.db.execute(f"SELECT url FROM records WHERE {condition} ORDER BY url LIMIT {EXAMPLES}")
        return ", ".join(store.naming.show(url) for (url,) in rows)

    warnings = []
    if report.lacks_check():
        warnings.append(
            "The crawl ran without check=true, so assets, fragments and links out of its scope were not checked."
        )
    elif missing := summary["unchecked_internal"]:
        warnings.append(
            f"No record for {counted(missing, 'linked URL')} on the crawled sites, such as "
            f"{', '.join(report.unchecked('unchecked_internal', EXAMPLES))}. Unless scope, allow, deny or nofollow "
            "left them out, the crawl was cut short or a file of records is missing."
        )
    if unread := summary["unread_pages"]:
        warnings.append(
            f"Links were not read on {counted(unread, 'page')} too large or complex, such as {examples(UNREAD)}."
        )
    if sheets := store.value(f"SELECT count(*) FROM records WHERE {UNREAD_SHEET}"):
        warnings.append(
            f"URLs were not read in {counted(sheets, 'style sheet')} too complex, such as {examples(UNREAD_SHEET)}."
        )
    if blocked := summary["blocked_pages"]:
        warnings.append(f"No access to {counted(blocked, 'URL')} in scope, such as {examples(BLOCKED)}.")
    if unfollowed := summary["unfollowed_pages"]:
        warnings.append(
            f"Links were not read on {counted(unfollowed, 'page')} of the crawled sites, such as "
            f"{examples(UNFOLLOWED)}: out of scope, only embedded, or linked only from pages marked nofollow, "
            "which -s ROBOTSTXT_OBEY=false follows."
        )
    if store.has_record(f"error IN ('dns_failed', 'proxy') AND {EXTERNAL}") and not _another_site_answered(store):
        warnings.append("No other site answered. The name server or the proxy may be down.")
    if summary["beyond_depth"]:
        warnings.append(f"The depth limit cut off {counted(summary['beyond_depth'], 'URL')}.")
    if shells := store.value(f"SELECT count(*) FROM records WHERE {SHELL}"):
        warnings.append(
            f"Scripts fill {counted(shells, 'page')}, whose links were not seen, such as {examples(SHELL)}."
            + ("" if store.has_rendered else " --render auto runs them in a browser.")
        )
    elif summary["pages"] and not summary["links"] and not any(folder.is_markdown for folder in store.naming.folders):
        warnings.append("No page has any link. Links that scripts add are seen only with --render.")
    return warnings + _about_sitemap(store)


def _about_sitemap(store: Store) -> list[str]:
    listed = store.value("SELECT min(url) FROM listed")
    if not listed:
        return ["No sitemap that lists pages was found."] if store.has_record("role = 'sitemap'") else []
    if store.has_record("url IN (SELECT url FROM listed)"):
        return []
    return [f"The sitemap was not compared with the links: no page of it is in scope, such as {listed}."]


def _another_site_answered(store: Store) -> bool:
    return store.has_record(f"(status NOT NULL OR error IN ('robots', 'throttled')) AND {EXTERNAL}")
