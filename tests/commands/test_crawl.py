"""The command line: its errors, its feeds, its terminal, and what it keeps to itself."""

import csv
import json
import os
import pty
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.cli import crawl, read_records, run, start_crawl
from tests.support.site import hang, page, redirect

START = ("-a", "start=http://127.0.0.1:1/")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ((), "start"),
        ((*START, "-a", "dept=2"), "did you mean depth"),
        ((*START, "-a", "depth=-1"), "depth"),
        ((*START, "-a", "scope=world"), "scope"),
        ((*START, "-a", "allow=("), "allow"),
        ((*START, "-a", "check"), "check"),
        (("-a", "start=file:///etc/hostname"), "start"),
        (("-a", "seeds=no-such-file"), "no-such-file"),
        (("-a", "crawl=name"), "REDIS_URL"),
        ((*START, "-s", "DOWNLOAD_DELAY=soon"), "DOWNLOAD_DELAY"),
        ((*START, "-s", "CONCURRENT_REQUESTS=0"), "CONCURRENT_REQUESTS"),
        ((*START, "-s", "CONCURRENT_ITEMS=0"), "CONCURRENT_ITEMS"),
        ((*START, "-s", 'ITEM_PIPELINES={"missing.Pipeline": 1}'), "missing"),
        ((*START, "--logfile", "/no-such-folder/log"), "no-such-folder"),
        (("-a", "start=http://user:pass word@a.test/"), "word 1"),
        ((*START, "-o", "out.doc"), "doc"),
        ((*START, "-L", "LOUD"), "LOUD"),
    ],
)
def test_bad_input_gets_one_line_that_names_it(arguments, named):
    result = run("crawl", "links", *arguments)
    assert (result.code, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert named in line


def test_stdout_has_only_records_and_stderr_only_a_summary(site):
    site.routes["/"] = page("/gone")
    result = crawl(site.url())
    assert (result.code, len(result.records)) == (0, 2)
    first, second = result.stderr.splitlines()
    assert first.endswith("2 URLs on 1 host, 1 error.")
    assert second == "Errors: 1 http"


def test_any_feed_gets_every_record_and_field(site, tmp_path):
    site.routes |= {"/": redirect("/page"), "/page": page(title="=1+1")}
    names = ("out.jsonl", "out.json", "out.csv", "out.xml")
    result = crawl(site.url(), *(word for name in names for word in ("-o", tmp_path / name)))
    assert (result.code, result.stdout) == (0, "")
    assert json.loads((tmp_path / "out.json").read_text()) == read_records(tmp_path / "out.jsonl")
    with (tmp_path / "out.csv").open(newline="") as rows:
        assert [row["title"] for row in csv.DictReader(rows)] == ["", "'=1+1"]
    assert (tmp_path / "out.xml").read_text().count("<item>") == 2


def test_feeds_in_batches_are_whole(site, tmp_path):
    site.routes["/"] = page(*"abcd")
    crawl(site.url(), "-o", tmp_path / "%(batch_id)d.jsonl", settings={"FEED_EXPORT_BATCH_ITEM_COUNT": 2})
    assert [len(read_records(path)) for path in sorted(tmp_path.glob("*.jsonl"))] == [2, 2, 1]


def test_a_terminal_shows_progress(site):
    site.routes |= {"/": page("/gone", "/slow"), "/slow": page(delay=1)}
    screen, terminal = pty.openpty()
    result = crawl(site.url(), stderr=terminal, env={"TERM": "xterm", "NO_COLOR": 1})
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert "done · 1 queued · 1 errors · " in shown.decode()
    assert len(result.records) == 3


def test_it_listens_on_no_port(site):
    site.routes["/"] = hang()
    with start_crawl(site.url()) as process:
        site.wait_for_requests(2)
        own = {str(link.readlink()) for link in Path(f"/proc/{process.pid}/fd").iterdir()}
        tables = [path for name in ("tcp", "tcp6") if (path := Path("/proc/net", name)).exists()]
        rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    established, listening = "01", "0A"
    states = {row[3] for row in rows if f"socket:[{row[9]}]" in own}
    assert established in states
    assert listening not in states


def test_credentials_reach_their_host_and_nothing_else(site, tmp_path):
    site.routes |= {
        "/": page("/in", "/away", "http://name:inpage@127.0.0.1:1/"),
        "/away": redirect(site.url("/", "127.0.0.2")),
    }
    settings = {"JOBDIR": tmp_path, "DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False, "RETRY_TIMES": 0}
    settings |= {"HTTPAUTH_USER": "other", "HTTPAUTH_PASS": "secret2", "HTTPAUTH_DOMAIN": "unused.test"}
    result = crawl(site.url().replace("//", "//user:secret1@"), "-a", "scope=any", "-L", "DEBUG", settings=settings)
    assert {r.headers.get("authorization") for r in site.log.to("127.0.0.1")} == {"Basic dXNlcjpzZWNyZXQx"}
    assert {r.headers.get("authorization") for r in site.log.to("127.0.0.2")} == {None}
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir()).decode("latin-1")
    assert "HTTPAUTH_PASS" in result.stderr
    for secret in ("secret1", "secret2", "inpage", "dXNlcjpzZWNyZXQx"):
        assert secret not in result.stdout + result.stderr + stored


def test_hosts_behind_one_proxy_run_side_by_side_within_their_own_limits(serve):
    proxy = serve(lambda request: page("/a", "/b", "/c", delay=0.2))
    settings = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    result = crawl("http://a.test/ http://b.test/ http://c.test/", env={"http_proxy": proxy.url()}, settings=settings)
    assert len(result.by_url) == 12
    assert (proxy.log.peak_in_flight(), proxy.log.peak_concurrency()) == (3, 1)


def test_the_installed_command_works_from_any_folder(site, tmp_path):
    site.routes["/"] = page()
    program = (sys.executable, "-c", "from crawlerproj.cli import main; main()")
    assert len(crawl(site.url(), cwd=tmp_path, program=program).records) == 1


@pytest.mark.parametrize(
    ("profile", "name", "value"),
    [
        ("broad", "CONCURRENT_REQUESTS", "400"),
        ("local", "JOBDIR", "crawl-state"),
        ("shared", "REDIS_URL", "redis://given.test"),
    ],
)
def test_a_profile_is_chosen_by_name(profile, name, value):
    result = run("settings", "--get", name, env={"SCRAPY_PROJECT": profile, "REDIS_URL": "redis://given.test"})
    assert result.stdout.strip() == value
