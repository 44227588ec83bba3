"""What is worth knowing about a site's pages, and fails no run."""

from crawlerproj.report.store import Store

#: The kinds of advice, in the order that reports list them.
ADVICE = {
    "only_in_sitemap": "Only the sitemap knows the page",
    "not_in_sitemap": "The sitemap lacks the page",
    "missing_title": "No title",
    "duplicate_title": "Same title as another page",
    "missing_description": "No description",
    "duplicate_description": "Same description as another page",
    "long_redirect": "Long chain of redirects",
}

# `/a/` and `/a/index.html` are one page, which goes by the first name where it has both.
PAGES = """
    CREATE TEMP VIEW pages AS SELECT * FROM records AS page WHERE indexable AND NOT (
        url GLOB '*/index.html'
        AND EXISTS (SELECT 1 FROM records WHERE url = substr(page.url, 1, length(page.url) - 10) AND indexable)
    )
"""
ONLY_IN_SITEMAP = """
    SELECT 'only_in_sitemap', '', show(url) FROM records AS page
    WHERE is_page AND referrer NOT NULL AND url IN (SELECT url FROM listed)
    AND NOT EXISTS (SELECT 1 FROM reached WHERE by_page AND url IN (page.url, other_name(page.url)))
"""
NOT_IN_SITEMAP = """
    SELECT 'not_in_sitemap', '', show(url) FROM pages
    WHERE host IN (SELECT host FROM records WHERE url IN (SELECT url FROM listed))
    AND NOT EXISTS (SELECT 1 FROM listed WHERE url IN (pages.url, other_name(pages.url)))
    AND url NOT IN (SELECT redirect_to FROM records JOIN listed USING (url) WHERE redirect_to NOT NULL)
"""
MISSING = "SELECT 'missing_{field}', '', show(url) FROM pages WHERE {field} IS NULL"
DUPLICATE = """
    SELECT 'duplicate_{field}', {field}, show(url) FROM pages WHERE (host, {field}) IN (
        SELECT host, {field} FROM pages WHERE {field} NOT NULL GROUP BY host, {field} HAVING count(*) > 1
    )
"""


def advise(store: Store) -> None:
    store.db.create_function("show", 1, store.naming.show, deterministic=True)
    store.db.create_function("other_name", 1, _other_name, deterministic=True)
    store.db.execute(PAGES)
    queries = [query.format(field=field) for query in (MISSING, DUPLICATE) for field in ("title", "description")]
    if store.value("SELECT 1 FROM listed"):
        queries += [ONLY_IN_SITEMAP, NOT_IN_SITEMAP]
    for query in queries:
        store.db.execute(f"INSERT OR IGNORE INTO advice {query}")


def _other_name(url: str) -> str:
    if url.endswith("/index.html"):
        return url.removesuffix("index.html")
    return f"{url}index.html" if url.endswith("/") else url
