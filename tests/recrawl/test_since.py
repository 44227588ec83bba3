"""`since` and `max_age`, from the command line, against servers whose logs show what was downloaded."""

import json
import os
from dataclasses import replace
from hashlib import sha1
from types import SimpleNamespace

import pytest

from tests.support.cli import crawl, read_records, run, start_crawl
from tests.support.site import Reply, Site, page, redirect, status, text
from tests.support.warc import answers_by_url, read_archive

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
OF_THE_RUN = ("fetched_at", "elapsed_ms", "change", "warc")
MONDAY = "Mon, 01 Jan 2024 00:00:00 GMT"


def tagged(reply):
    etag = f'"{sha1(reply.body.encode()).hexdigest()}"'
    whole = replace(reply, headers={**dict(reply.headers), "ETag": etag})
    return lambda request: status(304) if request.headers.get("if-none-match") == etag else whole


def dated(request):
    is_same = request.headers.get("if-modified-since") == MONDAY
    return status(304) if is_same else page(headers={"Last-Modified": MONDAY})


def routes():
    links = ("/edited", "/dated", "/bare", "/bare-edited", "/nofollow", "/moved", "/file.txt", "/deep#part", "/lost")
    return {
        "/": tagged(
            page(*links, "http://[bad", head="<link rel=stylesheet href=/a.css><script src='http://['></script>")
        ),
        "/edited": tagged(page(title="Old")),
        "/dated": dated,
        "/bare": page(),
        "/bare-edited": page(body="one"),
        "/nofollow": tagged(page("/hidden", headers={"X-Robots-Tag": "nofollow"})),
        "/moved": redirect("/target"),
        "/target": tagged(page()),
        "/file.txt": tagged(text("Words")),
        "/deep": tagged(page("/deeper", body="<p id=part>Some words.</p>")),
        "/deeper": tagged(page("/too-deep")),
        "/lost": tagged(page()),
        "/a.css": tagged(Reply("a { background: url(/a.svg) }", content_type="text/css")),
        "/a.svg": tagged(Reply("<svg/>", content_type="image/svg+xml")),
    }


def lasting(records):
    return {it["url"]: {name: value for name, value in it.items() if name not in OF_THE_RUN} for it in records}


def downloaded(site):
    return {request.path for request in site.log if request.status == 200}


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture(scope="module")
def crawls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("since")
    with Site(routes()) as site:

        def crawl_to(name, *options):
            site.clear_log()
            file, settings = folder / f"{name}.jsonl", FAST | {"WARC_STORE": folder / name}
            result = crawl(
                site.url(), "--depth=2", "--check", "--text=markdown", *options, "-o", file, settings=settings
            )
            assert result.code == 0, result.stderr
            archive = answers_by_url(read_archive(folder / name))
            return SimpleNamespace(file=file, records=read_records(file), downloaded=downloaded(site), archive=archive)

        first = crawl_to("first")
        site.routes |= {"/edited": tagged(page("/added", title="New")), "/added": tagged(page()), "/lost": None}
        site.routes["/bare-edited"] = page(body="two")
        second = crawl_to("second", "--since", first.file)
        third = crawl_to("third", "--since", second.file)
        yield SimpleNamespace(site=site, first=first, second=second, third=third, full=crawl_to("full"))


def test_only_what_changed_or_has_no_validator_is_downloaded(crawls):
    assert crawls.second.downloaded == {"/edited", "/added", "/bare", "/bare-edited"}
    assert crawls.third.downloaded == {"/bare", "/bare-edited"}


def test_the_records_are_those_of_a_full_crawl(crawls):
    assert lasting(crawls.second.records) == lasting(crawls.third.records) == lasting(crawls.full.records)
    assert crawls.site.url("/a.svg") in lasting(crawls.third.records)


def test_each_record_says_whether_it_changed(crawls):
    changes = {it["url"]: it["change"] for it in crawls.second.records if it["change"] != "unchanged"}
    expected = {"/edited": "changed", "/bare-edited": "changed", "/lost": "changed", "/added": "new"}
    assert changes == {crawls.site.url(path): change for path, change in expected.items()}
    assert {it["change"] for it in crawls.third.records} == {"unchanged"}


@pytest.mark.parametrize(("path", "profile"), [("/", "server-not-modified"), ("/bare", "identical-payload-digest")])
def test_an_unchanged_page_is_a_revisit_of_the_record_that_holds_its_body(crawls, path, profile):
    original = crawls.first.archive[crawls.site.url(path)]
    for later in (crawls.second, crawls.third):
        revisit = later.archive[original.url]
        assert (revisit.kind, revisit.body, revisit.warc["WARC-Profile"].endswith(profile)) == ("revisit", b"", True)
        assert revisit.warc["WARC-Refers-To-Date"] == original.warc["WARC-Date"]
        assert revisit.warc["WARC-Payload-Digest"] == original.warc["WARC-Payload-Digest"]
    assert crawls.second.archive[crawls.site.url("/edited")].kind == "response"


def test_a_page_is_fetched_where_its_old_record_will_not_do(site, tmp_path):
    faults = {
        "/sound": {},
        "/a.png": {},
        "/more-than-needed": {"read_with": "assets text=plain", "text": "Words"},
        "/other-arguments": {"read_with": "check"},
        "/rendered": {"rendered": True},
        "/damaged": {"links": [None]},
        "/odd-validator": {"etag": "a\r\nb"},
        "/released": {"etag": None, "digest": None},
    }
    site.routes = {"/": tagged(page(*faults.keys() - {"/a.png"}))} | dict.fromkeys(faults, tagged(page()))
    site.routes |= {
        "/sound": tagged(page(body="<img src=a.png>")),
        "/a.png": tagged(Reply("", content_type="image/png")),
    }
    full = crawl(site.url(), "--assets", settings=FAST).by_url
    old = write_records(tmp_path / "old.jsonl", (full[site.url(path)] | fault for path, fault in faults.items()))
    site.clear_log()
    again = crawl(site.url(), "--assets", "--since", old, settings=FAST).records
    assert downloaded(site) == site.routes.keys() - {"/sound", "/a.png", "/more-than-needed"}
    assert lasting(again) == lasting(full.values())
    assert [it["change"] for it in again] == ["new"] + ["unchanged"] * len(faults)

    site.clear_log()
    crawl(site.url(), "--assets", "--since", old, settings=FAST | {"WARC_STORE": tmp_path / "warc"})
    assert downloaded(site) == site.routes.keys()


def test_a_subclass_that_reads_bodies_gets_them(site, tmp_path):
    site.routes = {"/": dated}
    old = {"url": site.url(), "status": 200, "error": None, "content_type": "text/plain", "size": 1}
    file = write_records(tmp_path / "old.jsonl", [old | {"last_modified": MONDAY}])
    (tmp_path / "own.py").write_text(
        "from crawlerproj.spiders import links\n"
        "class Own(links.LinksSpider):\n"
        "    def parse(self, response):\n"
        "        yield next(super().parse(response)) | {'own': response.css('title::text').get()}\n"
    )
    result = run("runspider", tmp_path / "own.py", "-a", f"start={site.url()}", "-a", f"since={file}", settings=FAST)
    assert (result.by_url[site.url()]["own"], "downloads them all" in result.stderr) == ("Page", True)


def test_linkcheck_skips_outside_links_that_were_good_lately(site, tmp_path):
    outside = {"/good": page(body="<p id=here>"), "/moved": redirect("/target", 301), "/target": page()}
    outside |= {"/stale": page(), "/broken": None, "/to-broken": redirect("/broken-too"), "/broken-too": None}
    paths = ("/good#here", "/good#missing", "/moved", "/stale", "/broken", "/to-broken")
    site.routes = {"/": tagged(page(*(site.url(path, "127.0.0.2") for path in paths)))} | outside
    first = run("linkcheck", site.url(), "-o", tmp_path / "first.jsonl", settings=FAST)
    records = {it["url"]: it for it in read_records(tmp_path / "first.jsonl")}
    records[site.url("/stale", "127.0.0.2")]["fetched_at"] = "2020-01-01T00:00:00.000Z"
    old = write_records(tmp_path / "old.jsonl", records.values())
    site.clear_log()
    second = run(
        "linkcheck", site.url(), "--since", old, "--max-age", "1d", "-o", tmp_path / "new.jsonl", settings=FAST
    )
    assert (second.code, second.stdout) == (1, first.stdout)
    assert downloaded(site) == {"/stale"}
    assert set(site.log.pages().paths()) == {"/", "/stale", "/broken", "/to-broken", "/broken-too"}
    new = {it["url"]: it for it in read_records(tmp_path / "new.jsonl")}
    assert lasting(new.values()) == lasting(records.values())
    for url in (site.url(path, "127.0.0.2") for path in ("/good", "/moved")):
        assert new[url]["fetched_at"] == records[url]["fetched_at"]


def test_ctrl_c_ends_the_reading_of_old_records(site, tmp_path):
    os.mkfifo(pipe := tmp_path / "old.jsonl")
    process = start_crawl(site.url(), "--since", pipe)
    with pipe.open("w"):
        result = process.interrupt()
    assert (result.code, result.stderr) == (130, "Stopped.\n")


@pytest.mark.parametrize(("output", "cause"), [("new.jsonl", "is not a file of records"), ("old.jsonl", "is both")])
def test_a_wrong_file_is_refused_and_costs_nothing(site, tmp_path, output, cause):
    for name in ("old.jsonl", "new.jsonl"):
        (tmp_path / name).write_text("url,status\n")
    result = crawl(site.url(), "--since", tmp_path / "old.jsonl", "-O", tmp_path / output)
    assert (result.code, len(site.log), (tmp_path / output).read_text()) == (2, 0, "url,status\n")
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
