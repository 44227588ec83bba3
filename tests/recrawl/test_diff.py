"""`diff`."""

import json

import pytest

from crawlerproj.recrawl.diff import CrawlDiff
from crawlerproj.recrawl.store import RecordsByUrl
from tests.support.cli import run

SITE = "https://site.test"


def record(path, *links, **fields):
    links = [{"url": SITE + link, "text": ""} for link in links]
    return {"url": SITE + path, "status": 200, "error": None, "depth": 1, "title": "T", "links": links} | fields


def failure(path, error, status=None, **fields):
    return {"url": SITE + path, "status": status, "error": error, "depth": 1} | fields


@pytest.fixture
def files(tmp_path):
    def write(old, new):
        for name, records in (("old", old), ("new", new)):
            (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        return str(tmp_path / "old"), str(tmp_path / "new")

    return write


@pytest.mark.parametrize(
    ("old", "new", "what"),
    [
        (record("/", digest="a"), record("/", digest="a", text="More", depth=2, size=3), None),
        (record("/", digest="a"), record("/", digest="b"), {"body": True}),
        (record("/", digest="a", text="Same"), record("/", digest="b", text="Same"), None),
        (record("/", size=1), record("/", size=2, digest="b"), {"body": True}),
        (record("/", "/a"), record("/", role="checked"), None),
        (
            record("/", "/a", "/b"),
            record("/", "/b", "/c"),
            {"links": {"added": [f"{SITE}/c"], "removed": [f"{SITE}/a"]}},
        ),
        (record("/", text="a\n--b\nc"), record("/", text="a\nB\nc"), {"text": {"added": ["B"], "removed": ["--b"]}}),
        (
            record("/", digest="a"),
            record("/", digest="a", rendered=True, title="U"),
            {"title": {"old": "T", "new": "U"}},
        ),
        (record("/", links=7), record("/"), None),
    ],
)
def test_what_counts_as_a_change(files, old, new, what):
    entries = list(CrawlDiff(*map(RecordsByUrl, files([old], [new]))))
    assert entries == ([{"url": f"{SITE}/", "change": "changed", **what}] if what else [])


@pytest.mark.parametrize(
    ("now", "removed"),
    [
        (record("/a"), ["/b", "/c"]),
        (failure("/a", "http", 404), ["/b", "/c"]),
        (failure("/a", "http", 503), []),
        (failure("/a", "timeout"), []),
        (record("/a", truncated=True), []),
        (record("/a", "/b#part"), []),
    ],
)
def test_a_page_is_removed_only_if_nothing_leads_to_it(files, now, removed):
    diff = CrawlDiff(*map(RecordsByUrl, files([record("/a", "/b"), record("/b", "/c"), record("/c")], [now])))
    assert [entry["url"].removeprefix(SITE) for entry in diff if entry["change"] == "removed"] == removed
    assert len(diff.unreached) == 2 - len(removed)


def test_the_sitemap_of_a_site_that_is_down_is_not_removed(files):
    old = [record("/", depth=0), record("/sitemap.xml", depth=0, listed=[f"{SITE}/a"]), record("/a", depth=0)]
    diff = CrawlDiff(*map(RecordsByUrl, files(old, [failure("/", "refused", depth=0)])))
    assert [entry["change"] for entry in diff] == ["changed"]


def test_indexing_a_long_file_shows_progress(files, monkeypatch, capsys):
    monkeypatch.setattr("crawlerproj.recrawl.store._PROGRESS_RECORDS", 2)
    old, _ = files([record("/a"), record("/b"), record("/c")], [])
    RecordsByUrl(old)
    assert capsys.readouterr().err == f"Indexing {old}: 2 records so far\n"


def test_the_command(files):
    old, new = files(
        [record("/", "/down", "/old"), record("/old"), record("/down", "/behind"), record("/behind")],
        [record("/", "/down", "/new", title="\x1b[2J"), record("/new"), failure("/down", "timeout")],
    )
    result = run("diff", old, new)
    assert (result.code, f"  {SITE}/behind\n" in result.stderr) == (1, True)
    assert result.stdout.splitlines() == [
        f"changed  {SITE}/",
        r"  title: T -> \x1b[2J",
        "  links:",
        f"    - {SITE}/old",
        f"    + {SITE}/new",
        f"changed  {SITE}/down",
        "  status: 200 -> none",
        "  error: none -> timeout",
        f"added    {SITE}/new",
        f"removed  {SITE}/old",
        "",
        "1 added, 2 changed, 1 removed.",
    ]
    assert [it["change"] for it in run("diff", old, new, "--json").records] == [
        "changed",
        "changed",
        "added",
        "removed",
    ]
    assert run("diff", old, old).code == 0
    assert run("diff", old, __file__).code == 2
