"""Records on disk, one for each URL, so that memory does not grow with the crawl."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.resources import files
from itertools import islice
from typing import Any, NamedTuple, get_origin

import orjson
from xxhash import xxh3_64_intdigest

from crawlerproj.policy.false_alarms import DECOY
from crawlerproj.records import Facts
from crawlerproj.report.contents import Contents, strings
from crawlerproj.report.display_names import Naming
from crawlerproj.report.script_requests import with_failed_requests
from crawlerproj.urls import WEB_SCHEMES, host_of

WEB_ORIGIN = re.compile(r"https?://([^/?#]+)/")
NOINDEX = re.compile(r"(?:^|,)\s*none\b|\bnoindex\b", re.IGNORECASE)
#: Records with no field `proxy` may be older than that field, and tell it only by how `error_detail` begins.
PROXY_FAILED = re.compile(r"the proxy \S+ failed: ")
#: A record whose links were read says more than one that was only checked.
ROLE_PRECEDENCE = {"checked": 0, "sitemap": 1, None: 2, "page": 3}
COLUMNS = (
    "url", "precedence", "host", "role", "depth", "referrer", "status", "error", "error_detail", "redirect_to",
    "redirect_fragment", "may_be_html", "is_page", "is_unfollowed", "indexable", "title", "description", "canonical",
    "bot_wall", "facts", "fetched_at", "content",
)  # fmt: skip
#: Parsing and inserting by turns would keep each out of the processor's caches.
ROWS_AT_ONCE = 500
FACT_TYPES = {name: get_origin(kind) or kind for name, kind in Facts.__annotations__.items()} | {"login": str}
UPSERT = f"""
    INSERT INTO records ({", ".join(COLUMNS)}) VALUES ({", ".join("?" * len(COLUMNS))})
    ON CONFLICT (url) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in COLUMNS[1:])}
    WHERE excluded.precedence > precedence
"""

# sqlite3 looks for an adapter for every value of these types, and a search that fails takes longer than an insert.
# Built-in functions are quicker than a lambda, and an empty dict's `get` is one that gives None.
sqlite3.register_adapter(type(None), dict[None, None]().get)
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(bytes, bytes)


class StoredRecord(NamedTuple):
    """What came of one URL."""

    url: str
    role: str | None
    referrer: str | None
    status: int | None
    error: str | None
    error_detail: str | None
    redirect_to: str | None
    redirect_fragment: str | None
    may_be_html: bool
    title: str | None
    canonical: str | None
    bot_wall: str | None
    facts: str | None
    content: int | None

    def fact(self, name: str) -> Any:
        return orjson.loads(self.facts).get(name) if self.facts else None


class Chain(NamedTuple):
    """The records that a URL leads through, itself first."""

    hops: list[StoredRecord]
    #: Where the chain ends at a URL that has no record.
    unrecorded: str | None = None
    loops: bool = False


STARTS = "SELECT url FROM records WHERE depth = 0 AND referrer IS NULL AND role IS NOT 'sitemap'"
SELECT_RECORD = f"SELECT {', '.join(StoredRecord._fields)} FROM records WHERE url = ?"


class Store:
    def __init__(self, naming: Naming) -> None:
        self.naming = naming
        self.has_rendered = False
        # With no name, SQLite makes a temporary file that the system reclaims even after a kill.
        self.db = sqlite3.connect("")
        self.db.executescript(files(__package__).joinpath("report_schema.sql").read_text(encoding="utf-8"))
        # One long transaction, since each commit would write pages out.
        self.db.execute("BEGIN")
        self._is_crawled = lru_cache(maxsize=4096)(self._has_pages_at)
        self.contents = Contents(self.db)

    def close(self) -> None:
        self.db.close()

    def value(self, query: str, *parameters: object) -> Any:
        """Return the first column of a query's first row, or None."""
        row = self.db.execute(query, parameters).fetchone()
        return row[0] if row else None

    def load(self, records: Iterable[dict[str, Any]]) -> None:
        rows = map(self._row, self._with_failed_requests(records))
        while some := list(islice(rows, ROWS_AT_ONCE)):
            self.contents.flush()
            self.db.executemany(UPSERT, some)

    def _with_failed_requests(self, records: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for record in records:
            self.has_rendered |= "rendered" in record
            yield from with_failed_requests(record) if _list(record, "failed_requests") else (record,)

    def record(self, url: str) -> StoredRecord | None:
        row = self.db.execute(SELECT_RECORD, (url,)).fetchone()
        return StoredRecord._make(row) if row else None

    def chain(self, url: str) -> Chain:
        """Follow redirects through the records."""
        hops: dict[str, StoredRecord] = {}
        while url not in hops:
            hop = self.record(url)
            if hop is None:
                return Chain(list(hops.values()), unrecorded=url)
            hops[url] = hop
            if hop.error or hop.redirect_to is None:
                return Chain(list(hops.values()))
            url = hop.redirect_to
        return Chain(list(hops.values()), loops=True)

    def has_working_under(self, directory: str, *, is_page: bool = False) -> bool:
        """Tell whether any URL, or any page, works under a directory, which is given without its last slash."""
        query = """
            SELECT 1 FROM records INDEXED BY working
            WHERE url >= ?1 || '/' AND url < ?1 || '0' AND is_page >= ?2 AND error IS NULL AND redirect_to IS NULL
        """
        return bool(self.value(query, directory, is_page))

    def is_on_crawled_site(self, url: str) -> bool:
        """Tell whether the crawl read any page at a URL's `host[:port]`. Ask only once all records are loaded."""
        return self._is_crawled(web_authority(url))

    def has_record(self, condition: str) -> bool:
        return bool(self.value(f"SELECT 1 FROM records WHERE {condition}"))

    def _has_pages_at(self, authority: str | None) -> bool:
        return any(self.has_working_under(f"{scheme}{authority}", is_page=True) for scheme in WEB_SCHEMES)

    def _row(self, record: dict[str, Any]) -> tuple[object, ...]:
        url, status, error = record["url"], record["status"], record["error"]
        role = _text(record, "role")
        role = role if role in ROLE_PRECEDENCE else None
        detail = _text(record, "error_detail")
        succeeded = status is not None and status < 400
        if not succeeded and error is None:
            error = "http"
        elif error and status is None and (record.get("proxy") or PROXY_FAILED.match(detail or "")):
            error = "proxy"
        is_alias = self.naming.is_alias(url)
        is_html = isinstance(record.get("links"), list)
        was_read = succeeded and is_html and not error and not is_alias
        is_page = was_read and role in ("page", None) and not self.naming.is_error_page(url)
        if record.get("truncated") is True and succeeded and status < 300 and not error:
            error, detail = "truncated", _text(record, "warning")
        meta = record["meta"] if isinstance(record.get("meta"), dict) else {}
        facts = record["facts"] if isinstance(record.get("facts"), dict) else {}
        facts = {name: value for name, value in facts.items() if type(value) is FACT_TYPES.get(name)}
        declared = _text(record, "canonical")
        canonical = self.naming.page_url((facts.pop("canonical", declared) or "").partition("#")[0] or url)
        if NOINDEX.search(_text(meta, "robots") or ""):
            facts["noindex"] = True
        content_type = _text(record, "content_type")
        depth = record.get("depth")

        # An error page's links are not the site's, and a redirect's are never seen. A failed request may be its cause.
        is_seen = _text(record, "redirect_to") is None or "failed_requests" in record
        links_count = succeeded and not is_alias and is_seen
        links, embeds, beyond = (
            _list(record, key) if links_count else [] for key in ("links", "embeds", "beyond_depth")
        )
        if declared and declared.startswith("file:"):
            # Packagers of documentation write these, and no visitor follows them.
            links, embeds = _without_canonical(links), _without_canonical(embeds)
        resources = [_list(record, "feeds"), _list(record, "scripts")]
        content, checksum = self.contents.add(record.get("anchors"), resources, links, embeds, beyond)
        if role == "sitemap":
            listed = [(self.naming.page_url(page), url) for page in strings(_list(record, "listed"))]
            self.db.executemany("INSERT OR IGNORE INTO listed VALUES (?, ?)", listed)

        fields = (
            None if error == "invalid_url" and status is None else web_host(url),
            role,
            depth if isinstance(depth, int) and 0 <= depth < 2**31 else 0,
            _text(record, "referrer"),
            status,
            error,
            detail,
            _text(record, "redirect_to"),
            _text(record, "redirect_fragment"),
            content_type is None or "html" in content_type,
            is_page,
            was_read and role == "checked" and not url.endswith(DECOY),
            is_page and canonical == url and not (facts.get("noindex") or self.naming.is_markdown(url)),
            (_text(record, "title") or "").strip() or None,
            (_text(meta, "description") or "").strip() or None,
            declared and canonical,
            _text(record, "bot_wall"),
            orjson.dumps(facts | ({"declared": declared} if declared else {})).decode() if facts or declared else None,
        )
        # The later record wins. The checksum settles ties, so that the order of the files never matters.
        checksum = xxh3_64_intdigest(orjson.dumps(fields), checksum)
        fetched_at = _text(record, "fetched_at")
        precedence = f"{ROLE_PRECEDENCE[role]}{fetched_at or ''} {checksum:016x}"
        return (url, precedence, *fields, fetched_at, content)


def web_authority(url: str) -> str | None:
    """Return `host[:port]`, or None for text that is no http(s) URL, which records may hold."""
    match = WEB_ORIGIN.match(url)
    return match[1] if match else None


def web_host(url: str) -> str | None:
    try:
        return host_of(url) if WEB_ORIGIN.match(url) else None
    except ValueError:
        return None


def _without_canonical(links: list[Any]) -> list[Any]:
    return [link for link in links if not (isinstance(link, dict) and link.get("rel") == "canonical")]


# A subclass of the spider may give a field another type. Such a field counts as absent.


def _text(mapping: dict[str, Any], key: str) -> str | None:
    value = mapping.get(key)
    return value if isinstance(value, str) else None


def _list(mapping: dict[str, Any], key: str) -> list[Any]:
    value = mapping.get(key)
    return value if isinstance(value, list) else []
