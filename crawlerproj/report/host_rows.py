"""One row for each host, which is the result of a survey."""

from collections.abc import Iterator

import orjson

from crawlerproj.report.ignore_rules import IgnoreRules
from crawlerproj.report.store import Store, web_host
from crawlerproj.report.verdicts import failure

# A host is known by the URL nearest to a start, and of those by the shortest. SQLite takes the bare column `url`
# from the row that gave the minimum.
FRONT_PAGES = """
    SELECT host, url, count(*), min(printf('%d%010d%010d', role IS 'sitemap', depth, length(url)) || url)
    FROM records WHERE host NOT NULL GROUP BY host
"""
# Any other sign of life, even a refused connection, shows that the name exists.
DEAD_NAMES = """
    SELECT host, min(url) FROM records
    WHERE host NOT NULL AND coalesce(error, '') NOT IN ('dns_failed', 'trap')
    GROUP BY host HAVING min(error IS 'dns_not_found') ORDER BY host
"""


def list_hosts(store: Store) -> None:
    """Fill the table of hosts with what each one's front page gave, after redirects."""
    show = store.naming.show
    for host, url, urls, _ in store.db.execute(FRONT_PAGES):
        chain = store.chain(url)
        last = chain.hops[-1]
        error = "redirect_loop" if chain.loops else last.error
        if error == "dns_not_found" and last.url != url:
            error = "dead_redirect"  # This host exists. The one that it sends visitors to does not.
        outcome = error if failure(last.status, error) else "ok" if chain.unrecorded is None else "redirect"
        feeds, scripts = store.contents.feeds_and_scripts(last.content)
        script_hosts = sorted(set(filter(None, map(web_host, scripts))))
        lists = (orjson.dumps(values).decode() for values in ([show(feed) for feed in feeds], script_hosts))
        store.db.execute(
            "INSERT INTO hosts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (host, show(url), outcome, last.status, show(chain.unrecorded or last.url), last.title, *lists, urls),
        )


def dead_domains(store: Store, rules: IgnoreRules) -> Iterator[str]:
    """Yield the host names that do not exist, in order."""
    return (host for host, url in store.db.execute(DEAD_NAMES) if not rules.ignores(url))
