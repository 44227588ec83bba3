"""The options and the exit codes of `scrapy linkcheck`."""

import json

import pytest

from crawlerproj.commands.linkcheck import Command
from tests.report.usage import refusal
from tests.support.checking import linkcheck, verdicts, write_files
from tests.support.cli import read_records, run, start
from tests.support.redis_server import RedisServer
from tests.support.site import Reply, page, status


def test_there_is_no_depth_limit_and_saved_records_give_the_same_report(site, tmp_path):
    site.routes = {f"/{number}": page(f"/{number + 1}") for number in range(6)}
    records = tmp_path / "records.jsonl"
    scratch = tmp_path / "100% odd (name)s"
    scratch.mkdir()
    result, report = linkcheck(tmp_path, site.url("/0"), "-o", records, env={"TMPDIR": scratch})
    assert (result.code, verdicts(report, site.url(""))) == (1, {"/6": "broken"})
    assert len(read_records(records)) == 7
    assert list(scratch.iterdir()) == []

    again = run("report", records, "--report", tmp_path / "again.json")
    assert (again.code, again.stdout) == (1, result.stdout)
    assert json.loads((tmp_path / "again.json").read_text()) == report

    result, report = linkcheck(tmp_path, site.url("/0"), "-a", "depth=2", "-o", records)
    assert (result.code, report["summary"]["beyond_depth"], report["summary"]["unchecked_internal"]) == (0, 1, 0)
    assert "The depth limit cut off 1 URL" in result.stdout


def test_ignored_urls_are_not_fetched_and_accepted_statuses_pass(site, tmp_path):
    site.routes = {"/": page("/skip/a", "/Also", "/denied", "/500", "/418"), "/500": status(500), "/418": status(418)}
    options = [
        "--ignore",
        "/skip/",
        "-a",
        "ignore=(?i)/also",
        "-a",
        "deny=denied",
        "--accept",
        "418",
        "-a",
        "accept=500",
    ]
    result, report = linkcheck(tmp_path, site.url(), *options, settings={"RETRY_ENABLED": False})
    assert (result.code, report["problems"], report["summary"]["ignored"]) == (0, [], 2)
    assert sorted(site.log.pages().paths()) == ["/", "/418", "/500"]


def test_a_sitemap_adds_the_pages_that_only_it_knows_and_those_that_it_lacks(site, tmp_path):
    entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in ("/", "/orphan", "/gone"))
    sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    site.routes = {"/": page("/unlisted"), "/unlisted": page(), "/orphan": page("#top")}
    site.routes["/sitemap.xml"] = Reply(sitemap, content_type="application/xml")
    _, report = linkcheck(tmp_path, site.url(), "-a", "sitemap=true")
    assert verdicts(report) == {site.url("/gone"): "broken"}
    assert {each["url"]: each["kind"] for each in report["advice"] if "sitemap" in each["kind"]} == {
        site.url("/orphan"): "only_in_sitemap",
        site.url("/unlisted"): "not_in_sitemap",
    }

    site.routes["/sitemap.xml"] = page()
    result, report = linkcheck(tmp_path, site.url(), "-a", "sitemap=true")
    assert (result.code, report["warnings"]) == (0, ["No sitemap that lists pages was found."])


def test_a_site_that_does_not_answer_is_exit_2(refusing_port, tmp_path):
    url = f"http://127.0.0.1:{refusing_port}/"
    result, report = linkcheck(tmp_path, url, settings={"RETRY_ENABLED": False})
    assert (result.code, verdicts(report)) == (2, {url: "broken"})
    assert "could not check" in result.stderr


def start_endless_check(site, settings):
    """Start a check of pages that lead on to others for as long as `site.routes` stays, and let it find a fault."""

    def route(request):
        if request.path.startswith("/page"):
            return page(f"/page{int(request.path.removeprefix('/page')) + 1}", delay=0.02)
        return page("/gone", "/page0") if request.path == "/" else None

    site.routes = route
    process = start("linkcheck", site.url(), settings=settings)
    site.wait_for_requests(6)
    return process


def test_an_interrupted_check_is_exit_2_and_resumes_with_jobdir(site, tmp_path):
    settings = {"JOBDIR": tmp_path / "job", "TRAPS_ENABLED": False}
    result = start_endless_check(site, settings).interrupt()
    assert result.code == 2, result.stderr
    assert "Could not check: the crawl was interrupted" in result.stdout

    site.routes = lambda request: page()
    result, report = linkcheck(tmp_path, site.url(), settings=settings)
    assert (result.code, verdicts(report)) == (1, {site.url("/gone"): "broken"})
    assert report["summary"]["urls"] == len(set(site.log.pages().paths()))
    assert len(site.log.to(path="/")) == 1


def test_the_report_after_a_retry_covers_the_whole_check(site, tmp_path):
    site.routes = {"/": page("/gone", "/flaky"), "/flaky": [status(500), page()]}
    settings = {"JOBDIR": tmp_path / "job", "RETRY_TIMES": 0}
    assert [run("linkcheck", site.url(), settings=settings).code for _ in range(2)] == [1, 2]
    assert run("retry", settings=settings).code == 0
    result, report = linkcheck(tmp_path, site.url(), settings=settings)
    assert (result.code, verdicts(report)) == (1, {site.url("/gone"): "broken"})


def test_a_check_whose_report_was_not_written_gives_it_on_the_next_run(site, tmp_path):
    folder, settings = tmp_path / "reports", {"JOBDIR": tmp_path / "job", "RETRY_TIMES": 0}

    def fail_and_remove_the_folder(request):
        if folder.exists():
            folder.rmdir()
        return status(500)

    site.routes = {"/": page("/gone", "/failing"), "/failing": fail_and_remove_the_folder}
    for _ in ("the first crawl", "a retry"):
        result = run("linkcheck", site.url(), "--report", folder / "links.json", settings=settings)
        assert (result.code, "cannot write" in result.stderr) == (2, True)
        result, report = linkcheck(tmp_path, site.url(), settings=settings)
        assert (result.code, verdicts(report)[site.url("/gone")]) == (1, "broken")
        assert run("retry", settings=settings).code == 0


def test_a_worker_passes_a_shared_crawl_only_if_it_has_all_the_records(site, tmp_path):
    with RedisServer() as redis:
        settings = {"REDIS_URL": redis.url, "TRAPS_ENABLED": False}
        assert start_endless_check(site, settings).interrupt().code == 2
        site.routes = lambda request: page("/")
        result, report = linkcheck(tmp_path, site.url(), settings=settings)
        assert (result.code, report["problems"]) == (2, [])
        assert "this worker has 1 of the shared crawl's" in result.stderr

        result, report = linkcheck(tmp_path, site.url(), settings=settings)
        assert (result.code, report["warnings"]) == (0, [])


def test_a_proxy_that_is_down_hides_no_folder_and_breaks_no_link(refusing_port, tmp_path):
    folder = write_files(tmp_path / "site", {"index.html": '<a href="gone"></a><a href="http://other.test/"></a>'})
    env = {"http_proxy": f"http://127.0.0.1:{refusing_port}"}
    result, report = linkcheck(tmp_path, folder, env=env, settings={"HOST_WAIT_MAX": 1})
    assert (result.code, verdicts(report)) == (2, {"/gone": "broken"})
    assert f"the proxy {env['http_proxy']} has been down" in report["incomplete"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name at least one URL or local folder"),
        ("{tmp}/absent", "neither a folder that exists nor a URL"),
        ("{tmp}/empty", "has no HTML files"),
        ("{tmp} -s JOBDIR={tmp}/job", "served for one run only"),
        ("{url} --report {tmp}/report.pdf", "cannot tell the format"),
        ("{url} --report {tmp}/index.html/report.json", "cannot write"),
        ("{url} --baseline {tmp}/absent.json", "cannot read the baseline"),
        ("{url} --accept forbidden", "not a status"),
        ("{tmp} --ignore html$", "nothing to check"),
    ],
)
def test_bad_usage_is_named_before_any_request(tmp_path, monkeypatch, arguments, message):
    monkeypatch.setenv("no_proxy", "")
    write_files(tmp_path, {"index.html": "", "empty/notes.txt": ""})
    words = [word.format(tmp=tmp_path, url="http://site.test/") for word in arguments.split()]
    assert message in refusal(Command, words)


def test_a_bad_argument_is_one_line_and_exit_2(site):
    result = run("linkcheck", site.url(), "-a", "extrnal=false")
    assert (result.code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1), result.stderr
    assert "did you mean external?" in result.stderr
    assert site.log == []
