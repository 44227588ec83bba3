import gzip
import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest
from confluent_kafka import KafkaError

from tests.support import cli
from tests.support.kafka import PRODUCE
from tests.support.site import page


@pytest.fixture
def shared(redis):
    return {"REDIS_URL": redis.url, "ALLOW_PRIVATE_ADDRESSES": 1, "DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": 0}


def seed(shared, *args, **options):
    return cli.run("seed", *args, "--crawl", "survey", settings=shared, **options)


def start_worker(shared, *args):
    return cli.start("crawl", "links", "-a", "crawl=survey", *args, settings=shared)


def queued(shared):
    return json.loads(cli.run("status", "--crawl", "survey", "--json", settings=shared).stdout)["queued"]


def test_a_list_is_queued_once_and_summed_up(shared, tmp_path):
    rows = [f"{number},Site-{number}.test" for number in range(5000)]
    rows += ["1,site-1.test.", "2,no good", "3,https://me:hunter2@site-2.test/"]
    (tmp_path / "top.csv.gz").write_bytes(gzip.compress("\r\n".join(["rank,domain", *rows]).encode("utf-16")))
    first, again = seed(shared, tmp_path / "top.csv.gz"), seed(shared, tmp_path / "top.csv.gz")
    assert (first.code, again.code, first.stdout) == (0, 0, "")
    assert "5,000 new, 2 repeated, 1 bad row" in first.stderr
    assert "line 5003: 'no good' is not a URL" in first.stderr
    assert "credentials were dropped from 1 URL" in first.stderr
    assert "0 new, 5,002 repeated, 1 bad row" in again.stderr
    assert queued(shared) == 5000
    assert "1 new" in seed(shared | {"SCHEDULER_FLUSH_ON_START": 1}, "-", stdin="site-1.test").stderr


def test_a_worker_starts_while_a_pipe_loads_and_takes_on_its_arguments(shared, site):
    site.routes = lambda request: None if request.path == "/robots.txt" else page("/out-of-scope")
    shared["FRONTIER_LEASE_SECONDS"] = 2
    reading, writing = os.pipe()
    arguments = ("seed", f"/dev/fd/{reading}", "--crawl", "survey", "-a", "scope=page")
    with (
        os.fdopen(writing, "w", buffering=1) as pipe,
        cli.start(*arguments, settings=shared, pass_fds=[reading]) as loader,
    ):
        os.close(reading)
        print(site.url("/early"), file=pipe)
        worker = start_worker(shared)
        cli.wait_until(lambda: worker.stdout or not worker.running)
        # Longer than a lease: a silent pipe is not a dead loader.
        with pytest.raises(subprocess.TimeoutExpired):
            worker.popen.wait(2.5)
        print(site.url("/late"), file=pipe)
        pipe.close()
        assert loader.wait().code == 0
    result = worker.wait()
    assert (result.code, set(result.by_url)) == (0, {site.url("/early"), site.url("/late")})
    conflict = seed(shared, "-", "-a", "scope=host", stdin="a.test")
    assert (conflict.code, "scope is page there, not host" in conflict.stderr) == (2, True)


def test_a_load_that_broke_off_leaves_the_crawl_incomplete_until_it_is_run_again(shared, site, tmp_path):
    listing = tmp_path / "list.gz"
    whole = gzip.compress((f"{site.url('/first')}\n" * 20_000 + site.url("/last")).encode())
    listing.write_bytes(whole[:-20])
    broken = seed(shared, listing)
    assert (broken.code, "cut short" in broken.stderr) == (2, True)
    early = start_worker(shared).wait()
    assert (early.code, "list.gz broke off" in early.stderr) == (1, True)
    listing.write_bytes(whole)
    assert seed(shared, listing).code == 0
    late = start_worker(shared).wait()
    assert (late.code, set(early.by_url | late.by_url)) == (0, {site.url("/first"), site.url("/last")})


def test_a_terminal_shows_progress_and_ctrl_c_ends_in_one_line(shared):
    (reading, writing), (screen, terminal) = os.pipe(), pty.openpty()
    os.write(writing, b"a.test\nb.test\n")
    arguments = ("seed", f"/dev/fd/{reading}", "--crawl", "survey")
    with cli.start(*arguments, settings=shared, pass_fds=[reading], stderr=terminal) as loader:
        os.close(terminal)
        shown = b""
        while b"2 new, 0 repeated" not in shown:
            shown += os.read(screen, 1000)
        assert loader.interrupt().code == 1
    with suppress(OSError):
        while more := os.read(screen, 1000):
            shown += more
    for descriptor in (reading, writing, screen):
        os.close(descriptor)
    assert shown.count(b"\n") == 1
    assert b"error: interrupted" in shown


def test_publishing_sends_what_is_new_and_a_failure_midway_loses_none(shared, kafka):
    topic = kafka.topic("urls")
    assert "2 new, 1 repeated" in seed(shared, "-", "--to", topic, stdin="a.test\nhttp://b.test\nA.test").stderr
    kafka.fail_next(PRODUCE, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    assert seed(shared, "-", "--to", topic, stdin="a.test\nc.test").code == 1
    assert "1 new, 1 repeated" in seed(shared, "-", "--to", topic, stdin="a.test\nc.test").stderr
    keys = sorted(message.key() for message in kafka.messages("urls"))
    assert keys == [b"http://b.test/", b"https://a.test/", b"https://c.test/"]


def test_a_worker_crawls_what_was_published_and_commits_it(shared, kafka, plain_site):
    topic, full, bare = kafka.topic("urls"), plain_site.url("/?full"), plain_site.url("/?bare")
    rows = f"{full}\n{bare.removeprefix('http://')}"
    assert seed(shared, "-", "--to", topic, "-a", "scope=page", stdin=rows).code == 0
    kafka.publish("urls", [(b"nonsense", None)])
    result = start_worker(shared | {"MAX_IDLE_TIME_BEFORE_CLOSE": 1}, "-a", f"seeds={topic}").wait()
    assert result.code == 0, result.stderr
    assert {url: record["status"] for url, record in result.by_url.items()} == {full: 200, bare: 200}
    assert "nonsense" in result.stderr
    assert kafka.committed("urls", "survey") == 3


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["-"], 2, "--crawl NAME"),
        (["-", "--crawl", "x", "-s", "REDIS_URL="], 2, "REDIS_URL"),
        (["no-such.txt", "--crawl", "x"], 2, "no-such.txt: No such file"),
        (["-", "--crawl", "x", "-a", "scop=page"], 2, "did you mean scope"),
        (["-", "--crawl", "x", "--to", "urls"], 2, "--to must be kafka://"),
        (["-", "--crawl", "x"], 1, "Redis"),
    ],
)
def test_what_stops_a_load_is_one_line(refusing_port, arguments, code, words):
    result = cli.run("seed", *arguments, settings={"REDIS_URL": f"redis://127.0.0.1:{refusing_port}"}, stdin="a.test")
    assert (result.code, result.stderr.count("\n")) == (code, 1), result.stderr
    assert words in result.stderr
