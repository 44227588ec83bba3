"""docsify and Vue Router, as their makers ship them."""

from collections import Counter

from tests.support.apps import HISTORY_FALLBACK, docsify_site, vue_app
from tests.support.checking import linkcheck, verdicts, write_files
from tests.support.cli import crawl, read_records

MARKDOWN = {
    "README.md": "# Tea\n[Brew](guide/brew.md#water), [wrongly](guide/brew.md#milk), [up](#tea) ![A cup](cup.png)",
    "_sidebar.md": "* [Home](/)\n* [Brew](guide/brew.md)",
    "guide/brew.md": "# Brew\n## Water\n[Green](guide/green.md) and [gone](guide/gone.md)",
    "guide/green.md": "# Green\nSteep it briefly.",
}
ARTICLES = {
    "home": ["/articles/a", "/old/b"],
    "a": ["/articles/c#title", "/articles/b#nowhere"],
    "b": ["/articles/gone"],
    "c": [],
}


def depths(file, root):
    pages = (record for record in read_records(file) if record["role"] == "page")
    return {record["url"].removeprefix(root): record["depth"] for record in pages}


def test_a_docsify_site_is_checked_whole_and_each_file_is_downloaded_once(nginx, tmp_path):
    server, records = nginx(docsify_site(tmp_path / "site", MARKDOWN)), tmp_path / "records.jsonl"
    result, report = linkcheck(tmp_path, server.url("/"), "--render", "auto", "-o", records)
    assert depths(records, server.url("")) == {"/": 0, "/#/guide/brew": 1, "/#/guide/green": 2, "/#/guide/gone": 2}
    assert verdicts(report, server.url("")) == {
        "/#/guide/brew#milk": "missing_fragment",
        "/cup.png": "broken",
        "/guide/gone.md": "broken",
    }
    gone = next(problem for problem in report["problems"] if problem["url"].endswith("gone.md"))
    assert [referrer["page"] for referrer in gone["referrers"]] == [server.url("/#/guide/gone")]
    assert result.code == 1
    assert max(Counter(request.path for request in server.log).values()) == 1


def test_a_folder_is_served_as_its_app_expects(tmp_path):
    articles = ARTICLES | {"c": ["/articles/withdrawn"]}
    files = {"_redirects": "/articles/* /index.html 200", "notes.md": ""}
    app = write_files(vue_app(tmp_path / "app", articles), files)
    result, report = linkcheck(tmp_path, app, "--render", "auto")
    assert verdicts(report) == {
        "/old/b": "broken",
        "/articles/b#nowhere": "missing_fragment",
        "/data/gone.json": "broken",
        "/data/withdrawn.json": "broken",
    }
    assert "only where a page's scripts show them: 1 Markdown file" in result.stdout


def test_a_vue_app_is_checked_whole(nginx, tmp_path, frontier):
    server = nginx(vue_app(tmp_path / "app", ARTICLES), directives=HISTORY_FALLBACK)
    records = tmp_path / "records.jsonl"
    _, report = linkcheck(tmp_path, server.url("/"), "--render", "always", "-o", records, settings=frontier)
    expected = {"/": 0, "/articles/a": 1, "/old/b": 1, "/articles/b": 1, "/articles/c": 2, "/articles/gone": 2}
    assert depths(records, server.url("")) == expected
    assert verdicts(report, server.url("")) == {"/articles/b#nowhere": "missing_fragment", "/data/gone.json": "broken"}


def test_a_start_may_be_a_route_and_text_comes_from_the_dom(nginx, tmp_path):
    server = nginx(vue_app(tmp_path, ARTICLES, history="createWebHashHistory"))
    records = crawl(server.url("/#/old/b"), "--render", "auto", "--text", "plain", "--depth", "1").by_url
    assert records.keys() == {server.url(path) for path in ("/#/old/b", "/#/articles/b", "/#/articles/gone", "/")}
    assert records[server.url("/#/old/b")]["redirect_to"] == server.url("/#/articles/b")
    assert "All about b." in records[server.url("/#/articles/b")]["text"]
