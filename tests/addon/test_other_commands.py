"""`shell`, `fetch` and `parse` take no part in a crawl."""

import json

import pytest

from tests.support import cli


@pytest.mark.parametrize("module", ["stock", "settings"])
def test_in_a_users_project(project, site, module, tmp_path):
    url, options = site.url("/product/1"), {"module": module}
    options |= {"JOBDIR": tmp_path / "job"} if module == "settings" else {}
    assert "<title>Tea 1<" in project.command("fetch", url, **options).wait().stdout
    shell = project.command("shell", url, "-c", "response.css('title::text').get()", **options)
    assert shell.wait().stdout == "Tea 1\n"
    arguments = ("--spider", "pages", "-a", "site=x", "-d", 2, "-c", "parse", "-o", tmp_path / "items.json")
    assert project.command("parse", site.url("/list/0"), *arguments, **options).wait().code == 0
    assert len(json.loads((tmp_path / "items.json").read_text())) == 5
    assert not (tmp_path / "job/frontier.sqlite").exists()


@pytest.mark.parametrize("spider", [(), ("--spider", "links")], ids=["default", "links"])
def test_in_this_project(project, site, spider):
    url = site.url("/product/1")
    assert "<title>Tea 1<" in cli.run("fetch", url, *spider).stdout
    assert cli.run("shell", url, *spider, "-c", "response.css('title::text').get()").stdout == "Tea 1\n"


def test_parse_shows_the_record_of_links(project, site):
    result = cli.run("parse", site.url("/product/1"), "--spider", "links", "--nocolour")
    assert (result.code, "'title': 'Tea 1'" in result.stdout) == (0, True), result.stderr
