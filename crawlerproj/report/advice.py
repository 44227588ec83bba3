"""What is worth knowing about a site's pages, and fails no run."""

from collections.abc import Iterator

from crawlerproj.report.store import Store
from crawlerproj.report.verdicts import judge_failure

#: The kinds of advice, in the order that reports list them.
ADVICE = {
    "only_in_sitemap": "Only the sitemap knows the page",
    "not_in_sitemap": "The sitemap lacks the page",
    "missing_title": "No title",
    "duplicate_title": "Same title as another page",
    "missing_description": "No description",
    "duplicate_description": "Same description as another page",
    "duplicate_content": "Same text as another page",
    "canonical_fault": "The canonical link leads to a fault",
    "canonical_not_returned": "The canonical page names yet another",
    "hreflang_fault": "An hreflang link leads to a fault",
    "hreflang_not_returned": "A page in another language does not link back",
    "missing_alt": "Images with no alt",
    "insecure_resource": "An http resource on an https page",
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
DUPLICATE_CONTENT = """
    SELECT 'duplicate_content', 'as ' || show(CASE url WHEN first THEN last ELSE first END), show(url) FROM (
        SELECT url, min(url) OVER alike AS first, max(url) OVER alike AS last FROM pages
        WHERE json_extract(facts, '$.text_hash') NOT NULL AND json_extract(facts, '$.refresh') IS NULL
        AND json_extract(facts, '$.shell') IS NULL
        WINDOW alike AS (PARTITION BY host, json_extract(facts, '$.text_hash'))
    ) WHERE first != last
"""
MISSING_ALT = """
    SELECT 'missing_alt', json_extract(facts, '$.images_without_alt') AS images, show(url) FROM records
    WHERE is_page AND images
"""
INSECURE = """
    SELECT 'insecure_resource', value, show(url) FROM records, json_each(facts, '$.insecure')
    WHERE is_page AND value NOT NULL
"""
NAMING_OTHERS = (
    "SELECT url FROM records WHERE is_page AND (canonical != url OR json_extract(facts, '$.hreflang') NOT NULL)"
)


def advise(store: Store) -> None:
    store.db.create_function("show", 1, store.naming.show, deterministic=True)
    store.db.create_function("other_name", 1, _other_name, deterministic=True)
    store.db.execute(PAGES)
    queries = [query.format(field=field) for query in (MISSING, DUPLICATE) for field in ("title", "description")]
    queries += [DUPLICATE_CONTENT, MISSING_ALT, INSECURE]
    if store.value("SELECT 1 FROM listed"):
        queries += [ONLY_IN_SITEMAP, NOT_IN_SITEMAP]
    for query in queries:
        store.db.execute(f"INSERT OR IGNORE INTO advice {query}")
    show = store.naming.show
    for (url,) in store.db.execute(NAMING_OTHERS):
        rows = [(kind, show(other), show(url)) for kind, other in _about_others(store, url)]
        store.db.executemany("INSERT OR IGNORE INTO advice VALUES (?, ?, ?)", rows)


def _about_others(store: Store, url: str) -> Iterator[tuple[str, str]]:
    page = store.chain(url).hops[0]
    languages = [each for each in (page.fact("hreflang") or {}).values() if isinstance(each, str)]
    names = {_final(store, each) for each in (url, page.canonical or url)}
    for kind, target in (*(("hreflang", each) for each in languages), ("canonical", page.canonical or url)):
        chain = store.chain(target)
        if (failed := judge_failure(chain, ())) and failed.verdict == "broken":
            yield f"{kind}_fault", target
        elif chain.unrecorded is None and not failed and (final := _final(store, target)) != url:
            other = chain.hops[-1]
            if kind == "canonical" and other.canonical and _final(store, other.canonical) != final:
                yield "canonical_not_returned", target
            back = (_final(store, str(each)) for each in (other.fact("hreflang") or {}).values())
            if kind == "hreflang" and other.facts and final not in names and names.isdisjoint(back):
                yield "hreflang_not_returned", target


def _final(store: Store, url: str) -> str:
    chain = store.chain(url)
    return store.naming.page_url(chain.unrecorded or chain.hops[-1].url)


def _other_name(url: str) -> str:
    if url.endswith("/index.html"):
        return url.removesuffix("index.html")
    return f"{url}index.html" if url.endswith("/") else url
