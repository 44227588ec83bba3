"""Every URL ends in a record, through kill -9, Ctrl-C and a full disk."""

import json
import os
import random
import resource
import signal
import subprocess
import time

import pytest

from tests.support.cli import crawl, parse_records, read_records, run, start_crawl, wait_until
from tests.support.graphs import Graph, depths_of, requested_urls
from tests.support.site import hang, page, text

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}


@pytest.fixture
def job(site, tmp_path):
    class Job:
        graph = Graph(site, 11, size=300)
        output = tmp_path / "out.jsonl"
        settings = FAST | {"JOBDIR": tmp_path / "job", "DEPTH_LIMIT": 20}

        def start(self, flag="-o", **options):
            return start_crawl(
                self.graph.start, "-a", "scope=any", flag, self.output, settings=self.settings, **options
            )

    return Job()


@pytest.mark.parametrize(("seed", "flag"), [(1, "-o"), (2, "-O")])
def test_the_same_command_finishes_after_kills(site, job, seed, flag):
    rng = random.Random(seed)
    for _ in range(3):
        with job.start(flag):
            site.wait_for_requests(len(site.log) + rng.randint(1, 60))
            time.sleep(rng.random() / 100)
    assert job.start(flag).wait().code == 0
    assert depths_of(read_records(job.output)) == job.graph.depths()
    # At most what four hosts had in flight, with the hops before them, at each kill.
    assert len(site.log.pages()) <= len(job.graph.depths()) + 3 * 16


def test_a_finished_job_stays_finished_and_says_so(site, job):
    job.start().wait()
    before, requests = job.output.read_bytes(), len(site.log)
    result = job.start("-O").wait()
    assert (result.code, job.output.read_bytes(), len(site.log)) == (0, before, requests)
    assert "already finished" in result.stderr


def test_half_a_line_from_a_crash_is_cut_off(job):
    job.output.write_text('{"url": "http://earlier.test/", "depth": 0}\n{"url": "http://to')
    job.start().wait()
    assert depths_of(read_records(job.output)) == job.graph.depths() | {"http://earlier.test/": 0}


def test_ctrl_c_loses_and_repeats_no_record(site, job):
    process = job.start()
    site.wait_for_requests(60)
    stopped = process.interrupt()
    assert "Stopped" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    job.start().wait()
    assert sorted(record["url"] for record in read_records(job.output)) == sorted(job.graph.depths())


def test_ctrl_c_does_not_wait_for_a_download(site, tmp_path):
    site.routes |= {"/": page("/slow"), "/slow": [hang(), page()]}
    settings = {"JOBDIR": tmp_path, "DOWNLOAD_TIMEOUT": 600}
    process = start_crawl(site.url(), settings=settings)
    site.wait_for_requests(3)
    assert list(process.interrupt().by_url) == [site.url()]
    assert list(run("crawl", "links", settings=settings).by_url) == [site.url("/slow")]


def test_a_full_disk_stops_the_crawl_and_acknowledges_nothing_unwritten(job):
    full = start_crawl(job.graph.start, "-a", "scope=any", "-o", "/dev/full:jsonl", settings=job.settings).wait()
    assert full.code == 1
    assert "No space left" in full.stderr.splitlines()[-1]
    job.start().wait()
    assert depths_of(read_records(job.output)) == job.graph.depths()


def test_a_write_that_fails_half_way_leaves_whole_lines(job):
    room = 8_000_000
    job.output.write_text(f'{{"url": "filler", "depth": 0, "text": "{"x" * (room - 20_000)}"}}\n')
    cut = job.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))).wait()
    assert cut.code == 1
    assert 1 < len(read_records(job.output)) < 100
    job.start().wait()
    assert depths_of(read_records(job.output)) == job.graph.depths() | {"filler": 0}


def test_a_feed_that_cannot_be_opened_stops_the_crawl_before_it_starts(site, tmp_path):
    (tmp_path / "file").touch()
    result = crawl(site.url(), "-o", tmp_path / "file" / "out.jsonl")
    assert (result.code, len(result.stderr.splitlines()), site.log) == (1, 1, [])


def test_a_reader_that_stalls_stalls_the_crawl(site):
    graph = Graph(site, 12, size=800, slowest=0)
    process = start_crawl(graph.start, "-a", "scope=any", "-a", "depth=0", settings=FAST, stdout=subprocess.PIPE)
    site.wait_for_requests(50)
    time.sleep(1.5)
    assert len(site.log) < 400
    records = parse_records(process.popen.stdout.read().decode())
    assert sorted(record["url"] for record in records) == requested_urls(site) == sorted(graph.depths())


def test_a_reader_that_leaves_ends_the_crawl(site):
    graph = Graph(site, 13)
    process = start_crawl(graph.start, "-a", "scope=any", settings=FAST, stdout=subprocess.PIPE)
    process.popen.stdout.close()
    result = process.wait()
    assert (result.code, result.stderr.splitlines()[-1]) == (1, "error: cannot write records to stdout: Broken pipe")


def test_a_page_that_kills_every_worker_ends_as_a_record_and_spares_the_others(site, tmp_path):
    workers = []

    def deadly(request):
        os.kill(wait_until(lambda: workers[-1]).pid, signal.SIGKILL)
        return hang()

    site.routes |= {"/": page("/deadly", "/slow"), "/deadly": deadly, "/slow": page(delay=0.5)}
    for _ in range(10):
        workers.append(start_crawl(site.url(), "-o", tmp_path / "out.jsonl", settings={"JOBDIR": tmp_path / "job"}))
        if workers[-1].wait().code == 0:
            break
    errors = {record["url"]: record["error"] for record in read_records(tmp_path / "out.jsonl")}
    assert errors == {site.url(): None, site.url("/slow"): None, site.url("/deadly"): "too_complex"}


def test_a_job_folder_serves_one_process_and_one_crawl(site, tmp_path):
    site.routes["/"] = hang()
    with start_crawl(site.url(), settings={"JOBDIR": tmp_path}):
        site.wait_for_requests(2)
        second = crawl(site.url(), settings={"JOBDIR": tmp_path})
    assert (second.code, "another process" in second.stderr) == (1, True)
    other = crawl(site.url("/other"), settings={"JOBDIR": tmp_path})
    assert (other.code, "conflict" in other.stderr) == (2, True)


def test_resuming_spares_every_batch_and_every_whole_document(site, tmp_path):
    site.routes["/"] = page(*(f"/{number}" for number in range(29)))
    feeds = {f"{tmp_path}/%(batch_id)d.jsonl": {"batch_item_count": 5, "overwrite": True}, f"{tmp_path}/all.json": {}}
    settings = {"JOBDIR": tmp_path / "job", "FEEDS": json.dumps(feeds)}
    crawl(site.url(), settings=settings | {"CLOSESPIDER_ITEMCOUNT": 12})
    crawl(site.url(), settings=settings)
    assert len(read_records(*tmp_path.glob("*.jsonl"))) == 30
    assert sum(len(json.loads((tmp_path / name).read_text())) for name in ("all.json", "all.json.1")) == 30


def test_half_a_line_is_also_cut_from_a_file_that_stdout_adds_to(site, tmp_path):
    output = tmp_path / "out.jsonl"
    output.write_text('{"url": "half')
    with output.open("a") as stdout:
        crawl(site.url(), stdout=stdout)
    assert [record["url"] for record in read_records(output)] == [site.url()]


def test_a_job_does_not_keep_ignoring_robots_txt(site, tmp_path):
    site.routes |= {"/robots.txt": text("User-agent: *\nDisallow: /private"), "/": page("/private"), "/private": hang()}
    first = start_crawl(site.url(), settings={"JOBDIR": tmp_path, "ROBOTSTXT_OBEY": False})
    site.wait_for_requests(2)
    first.interrupt()
    assert [record["error"] for record in crawl(site.url(), settings={"JOBDIR": tmp_path}).records] == ["robots"]


def test_a_full_disk_under_a_temporary_frontier_still_gives_a_summary(site, tmp_path):
    # More than SQLite keeps in memory.
    (seeds := tmp_path / "seeds.txt").write_text("".join(site.url(f"/{n}/{'x' * 600}\n") for n in range(20_000)))
    room = (5_000_000, 5_000_000)
    result = run("crawl", "--seeds", seeds, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room))
    assert result.code == 1
    assert "error: cannot keep the crawl in a temporary file" in result.stderr
    assert "Still queued" in result.stderr
