"""Where a folder or a staging server is published, and how a folder answers."""

import json

import pytest

from tests.support.checking import linkcheck, verdicts, write_files
from tests.support.cli import run
from tests.support.site import Reply, page, redirect, text

SITEMAP = "<urlset><url><loc>https://docs.test/tea/a/</loc></url><url><loc>https://docs.test/tea/</loc></url></urlset>"
ROOTED = '<a href="/tea/a/"></a><a href="/tea/a/#gone"></a><img src="/tea/cup.png">'
FILES = {"index.html": ROOTED, "a/index.html": "<h1 id=x>", "cup.png": ""}


@pytest.mark.parametrize(
    ("files", "assumed"),
    [
        ({}, "root-relative links that site is published at /tea/"),
        ({"sitemap.xml": SITEMAP}, "sitemap that site is published at https://docs.test/tea/"),
        ({"a/index.html": '<link rel=canonical href="https://docs.test/tea/a/">'}, "canonical links that site is"),
        ({"index.html": '<base href="/tea/"><a href="a/#gone"></a>'}, "<base> that site is published at /tea/"),
    ],
    ids=["links", "sitemap", "canonical", "base"],
)
def test_each_sign_gives_the_path(tmp_path, files, assumed):
    write_files(tmp_path / "site", FILES | files)
    result, report = linkcheck(tmp_path, "site", cwd=tmp_path, program=("crawlerproj",))
    assert verdicts(report) == {"/tea/a/#gone": "missing_fragment"}
    assert f"Assumed from its {assumed}" in result.stdout


def test_absolute_links_are_checked_against_the_folder(site, tmp_path):
    live = site.url("/tea", "127.0.0.2")
    links = [f"{live}/a/#x", f"{live}/gone", live, site.url("/teapot", "127.0.0.2"), "/a/", "/blog/"]
    files = {"index.html": page(*links).body + "<link rel=stylesheet href=a.css>", "a.css": f"a{{b:url({live}/b.png)}}"}
    site.routes = {"/teapot": page()}
    _, report = linkcheck(tmp_path, write_files(tmp_path / "site", FILES | files), "--site-url", live)
    assert verdicts(report) == {"/tea/gone": "broken", "/tea/b.png": "broken", "/a/": "broken", "/blog/": "unverified"}
    assert site.log.pages().paths() == ["/teapot"]


def test_cname_names_the_host_and_signs_that_disagree_ask_for_the_option(tmp_path):
    files = {"index.html": '<a href="http://www.docs.test/gone"></a>', "CNAME": "www.docs.test\n"}
    folder = write_files(tmp_path / "site", files)
    assert verdicts(linkcheck(tmp_path, folder)[1]) == {"/gone": "broken"}
    result = run("linkcheck", write_files(folder, {"sitemap.xml": SITEMAP, "a/index.html": "", "CNAME": "b.test"}))
    assert (result.code, result.stdout) == (2, "")
    assert "by its sitemap, but https://b.test/ by its CNAME; say which with --site-url" in result.stderr


@pytest.mark.parametrize(
    "home",
    [
        '<a href="/old/a/"></a><a href="/gone"></a>',
        '<link rel=canonical href="https://docs.test/home"><a href="/a/"></a><a href="/gone"></a>',
    ],
    ids=["one wrong link", "a canonical page"],
)
def test_what_is_no_sign(tmp_path, home):
    folder = write_files(tmp_path / "site", FILES | {"index.html": home})
    _, report = linkcheck(tmp_path, folder, "--no-external")
    assert (verdicts(report)["/gone"], report["notes"]) == ("broken", [])


def test_a_baseline_from_before_the_path_was_known_holds(tmp_path):
    problems = [{"url": "/a/#gone", "verdict": "missing_fragment", "status": "200"}]
    baseline = write_files(tmp_path, {"baseline.json": json.dumps({"problems": problems})}) / "baseline.json"
    folder = write_files(tmp_path / "site", FILES)
    assert linkcheck(tmp_path, folder, "--baseline", baseline)[0].code == 0
    assert linkcheck(tmp_path, folder, "--ignore", "^/a/#gone")[0].code == 0
    baseline.write_text("")
    assert "is empty" in run("linkcheck", folder, "--baseline", baseline).stderr


@pytest.mark.parametrize("root", ["/", "/tea/", "/preview/7/"])
@pytest.mark.parametrize("is_told", [True, False], ids=["told", "canonical"])
def test_a_staging_server(serve, tmp_path, frontier, root, is_told):
    live, staging = serve(), serve()
    published = live.url("/tea/", "127.0.0.2")
    canonical = "" if is_told else f'<link rel=canonical href="{published}">'
    staging.routes = {
        root: page(f"{published}a", "/tea/b", head=canonical),
        f"{root}a": page(f"{published}gone", f"{published}b#nowhere", "old"),
        f"{root}b": page(),
        f"{root}old": redirect(f"{published}b", 302),
    }
    result, report = linkcheck(tmp_path, staging.url(root), *(["--site-url", published] * is_told), settings=frontier)
    assert verdicts(report, staging.url(root)) == {"gone": "broken", "b#nowhere": "missing_fragment"}
    assert (live.log, "Assumed from its canonical URL" in result.stderr) == ([], not is_told)


def test_clean_urls_redirect_rules_the_error_page_and_linked_folders(tmp_path):
    links = ["a", "a#x", "/old/1", "/app/inbox", "/removed", "/shadowed.html", "/forced.html", "/lost", "shared/b.html"]
    rules = """# A comment
        /old/:name  /a.html?from=:name
        /app/*  /a.html  200
        /removed  /404.html  410
        /shadowed.html  /nowhere
        /forced.html  /nowhere  302!
        /lost  /a.html  302  Country=nz
        nonsense"""
    files = {
        "index.html": page(*links).body,
        "a.html": "<p id=x>",
        "404.html": '<base href=/><a href="from-404"><a id=y href=#y>',
        "_redirects": rules,
    }
    folder = write_files(
        tmp_path / "site", files | {"shadowed.html": "", "forced.html": "", "../b/b.html": "<a href=c>"}
    )
    (folder / "shared").symlink_to("../b")
    result, report = linkcheck(tmp_path, folder, "--ignore", "^/forced.html$")
    broken = dict.fromkeys(["/removed", "/lost", "/from-404", "/shared/c"], "broken")
    assert verdicts(report) == broken | {"/old/1": "moved"}
    assert [each["url"] for each in report["pages"]] == ["/a.html", "/index.html", "/shadowed.html", "/shared/b.html"]
    assert (report["summary"]["clean_url_links"], "--no-clean-urls" in result.stdout) == (2, True)
    assert report["warnings"] == ["Lines of _redirects that are no rules: 1, the first being line 8."]
    _, report = linkcheck(tmp_path, folder, "--no-clean-urls")
    assert verdicts(report).items() >= {"/a": "broken", "/forced.html": "broken"}.items()


def test_one_html_file(tmp_path):
    files = {"index.html": "<a href=gone-too><p id=x>", "a/b.html": page("../#x", "/index.html#y", "gone").body}
    _, report = linkcheck(tmp_path, write_files(tmp_path / "site", files) / "a/b.html")
    assert verdicts(report) == {"/a/gone": "broken", "/index.html#y": "missing_fragment"}
    assert (report["summary"]["pages"], report["warnings"]) == (1, [])


def test_no_sitemap_is_fetched_from_another_host_without_external(site, tmp_path):
    robots = f"Sitemap: {site.url('/map.xml', '127.0.0.2')}\nSitemap: {site.url('/own.xml')}"
    site.routes = {"/": page("/"), "/robots.txt": text(robots), "/own.xml": redirect(site.url("/b.xml", "127.0.0.2"))}
    site.routes["/map.xml"] = Reply("<urlset/>")
    result, _ = linkcheck(tmp_path, site.url(), "--sitemap", "--no-external")
    assert (site.log.hosts(), "2 on other hosts" in result.stderr) == ({"127.0.0.1"}, True)
