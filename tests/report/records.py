"""Records written by hand, and the report on them."""

import io
import json
import re
from contextlib import closing, contextmanager

from crawlerproj.report.builder import build_report
from crawlerproj.report.display_names import Naming
from crawlerproj.report.formats import json as json_format
from crawlerproj.report.ignore_rules import IgnoreRules
from crawlerproj.report.store import Store

SITE = "https://site.test"


def absolute(url):
    return SITE + url if url.startswith("/") else url


def record(url, status=200, error=None, **fields):
    error = error or ("http" if status and status >= 400 else None)
    common = {"depth": 1, "referrer": None, "fetched_at": "2026-01-01T00:00:00.000Z", "role": "page"}
    return {"url": absolute(url), "status": status, "error": error, "error_detail": None} | common | fields


def link(url, text="", line=1):
    return {"url": absolute(url), "text": text, "line": line}


def page(url, *links, anchors=(), **fields):
    """A page with a link on each line from the first. A link is a URL, or a whole `link`."""
    links = [link(each, f"link {line}", line) if isinstance(each, str) else each for line, each in enumerate(links, 1)]
    html = {"content_type": "text/html", "title": url, "meta": {"description": url}, "links": links}
    return record(url, anchors=list(anchors), **html | fields)


def failed(url, error, status=None, **fields):
    return record(url, status, error, **fields)


def redirect(url, target, status=301, **fields):
    return record(url, status, redirect_to=absolute(target), **fields)


def without_check(records):
    """The records as a crawl without `check` writes them."""
    plain = [{k: v for k, v in each.items() if k not in ("role", "anchors", "embeds")} for each in records]
    for each in plain:
        if "links" in each:
            each["links"] = [{"url": link["url"], "text": link["text"]} for link in each["links"]]
    return plain


@contextmanager
def built(records, *, ignore=(), accept=(), baseline=None):
    if baseline is not None:
        baseline = {(absolute(url), verdict): list(map(absolute, pages)) for url, verdict, *pages in baseline}
    with closing(Store(Naming())) as store:
        store.load(records)
        yield build_report(store, IgnoreRules(tuple(map(re.compile, ignore)), frozenset(accept)), baseline)


def written(write, records, **options):
    out = io.StringIO()
    with built(records, **options) as report:
        write(report, out)
    return out.getvalue()


def report_on(records, **options):
    return json.loads(written(json_format.write, records, **options))


def verdicts(report):
    """Each problem's URL, from the site's root, and its verdict."""
    return sorted((problem["url"].removeprefix(SITE), problem["verdict"]) for problem in report["problems"])


def save(path, records):
    path.write_text("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records), encoding="utf-8")
    return path
