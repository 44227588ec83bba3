"""`scrapy linkcheck FOLDER`."""

import pytest

from crawlerproj.report.folders.server import SHORT_BYTES
from tests.support.checking import linkcheck, verdicts, write_files
from tests.support.cli import ROOT
from tests.support.site import Site, page

FILES = {
    "index.html": '<link rel=stylesheet href="css/site.css">\n<a href="guide/">Guide</a> <a href="robots.txt">x</a>',
    "guide/index.html": '<h1 id=intro>\n<a href="/gone.html">Gone</a>\n<a href="./?tab=2#intor">Intro</a>',
    "unlinked page.html": '<img srcset="css/site.css 1x, lost.png 2x">',
    "css/site.css": "a {}\nb { background: url(../lost.png) }",
    "robots.txt": "User-agent: *\nDisallow: /",
}


def test_a_folders_findings_name_the_file_to_mend_and_are_the_same_in_every_run(tmp_path):
    folder = write_files(tmp_path / "site", FILES)
    result, report = linkcheck(tmp_path, folder)
    assert result.code == 1
    assert {each["url"]: [(at["file"], at["line"]) for at in each["referrers"]] for each in report["problems"]} == {
        "/gone.html": [(f"{folder}/guide/index.html", 2)],
        "/lost.png": [(f"{folder}/css/site.css", 2), (f"{folder}/unlinked page.html", 1)],
        "/guide/?tab=2#intor": [(f"{folder}/guide/index.html", 3)],
    }
    assert (report["summary"]["pages"], report["warnings"]) == (3, [])
    assert f"{folder}/guide/index.html:2" in result.stdout
    assert "127.0.0.1:" not in result.stdout + str(report)

    baseline = (tmp_path / "report.json").rename(tmp_path / "baseline.json")
    moved = write_files(folder.rename(tmp_path / "elsewhere"), {"gone.html": ""})
    result, report = linkcheck(tmp_path, moved, "--baseline", baseline)
    assert result.code == 0
    assert (report["summary"]["known"], report["mended"]) == (2, [{"url": "/gone.html", "verdict": "broken"}])


def test_several_folders_are_told_apart_and_pyproject_has_a_say(tmp_path):
    project = {
        "a/index.html": '<a href="gone"></a><a href="private/x"></a><a href="http://127.0.0.1:1/"></a>',
        "b/index.html": '<a href="/gone"></a><a href="private/draft.html"></a>',
        "b/private/draft.html": '<a href="/never-seen"></a>',
        "pyproject.toml": "[tool.crawlerproj.linkcheck]\nignore = ['/private/', '127.0.0.1']",
    }
    env = {"SCRAPY_SETTINGS_MODULE": "crawlerproj.settings", "PYTHONPATH": ROOT}
    _, report = linkcheck(tmp_path, "a", "./b/", cwd=write_files(tmp_path, project), env=env)
    assert verdicts(report) == {"a/gone": "broken", "b/gone": "broken"}
    assert report["summary"]["ignored"] == 3


def test_another_server_on_the_folders_host_keeps_its_limit_in_flight(tmp_path):
    with Site(lambda request: page(delay=0.05)) as site:
        files = {f"{number}.html": f'<a href="{site.url(f"/{number}")}">x</a>' for number in range(40)}
        result, _ = linkcheck(tmp_path, write_files(tmp_path / "site", files))
    assert result.code == 0
    assert (len(site.log.pages()), site.log.peak_concurrency()) == (40, 2)


def test_long_and_short_files_are_read_alike(tmp_path):
    files = {"short.html": '<a href="gone">x</a>', "long.html": f'<!--{"x" * SHORT_BYTES}-->\n<a href="gone">x</a>'}
    _, report = linkcheck(tmp_path, write_files(tmp_path / "site", files))
    (problem,) = report["problems"]
    assert [(at["page"], at["line"]) for at in problem["referrers"]] == [("/long.html", 2), ("/short.html", 1)]


@pytest.mark.parametrize("warc", [False, True], ids=["direct", "by socket"])
def test_a_path_that_begins_with_two_slashes_meets_its_redirect(tmp_path, warc):
    files = {"index.html": '<a href="/.//old">x</a>', "new.html": "", "_redirects": "/old /new.html"}
    settings = {"WARC_STORE": str(tmp_path / "warc")} if warc else {}
    _, report = linkcheck(tmp_path, write_files(tmp_path / "site", files), settings=settings)
    assert verdicts(report) == {"//old": "moved"}


def test_a_style_sheet_that_could_not_be_read_is_named(tmp_path):
    files = {"index.html": "<link rel=stylesheet href=a.css>", "a.css": "url(" + "\\a" * 500_001}
    _, report = linkcheck(tmp_path, write_files(tmp_path / "site", files))
    assert report["warnings"] == ["URLs were not read in 1 style sheet too complex, such as /a.css."]
