"""Failed requests are kept, and a run that fails does not look like one that did not."""

import json

from tests.addon.shop_site import ShopRoutes
from tests.output.bulk_server import BulkServer
from tests.support import cli
from tests.support.site import status


def test_failed_requests_are_kept_and_can_be_queued_again(project, site, kept):
    routes = ShopRoutes(site)
    site.routes = lambda request: status(503) if request.path == "/echo/4" else routes(request)
    result = project.run("pipelines", **kept)
    assert result.code == 0
    assert "Errors: 2 failed, 1 http" in result.stderr
    assert "crawlerproj retry" in result.stderr

    retry = ("retry", *(("--crawl", "pipelines") if "REDIS_URL" in kept else ()))
    assert sorted(cli.run(*retry, "--list", settings=kept).stdout.splitlines()) == [
        f"{site.url('/echo/2')}  failed: a pipeline raised ValueError: two",
        f"{site.url('/echo/4')}  http: 503 Service Unavailable",
        f"{site.url('/echo/raising')}  failed: the spider raised KeyError: 'price'",
    ]
    said = cli.run(*retry, "--host", "other.test", settings=kept).stderr
    assert ("Queued 0 requests" in said, "kept no failure on other.test" in said) == (True, True)
    assert "Queued 1 request again" in cli.run(*retry, "--error", "http", settings=kept).stderr
    site.routes = routes
    site.clear_log()
    result = project.run("pipelines", **kept)
    assert (result.code, site.log.paths()) == (0, ["/echo/4"])
    assert {"checked": "/echo/4"} in project.items
    assert "Errors: 2 failed\n" in result.stderr


def test_retry_needs_a_crawl(redis, tmp_path):
    assert cli.run("retry").code == 2
    assert cli.run("retry", settings={"JOBDIR": tmp_path}).code == 1
    assert cli.run("retry", "--crawl", "none", settings={"REDIS_URL": redis.url}).code == 1


def test_each_request_gets_a_record_in_a_file_of_its_own(project, site, tmp_path):
    assert project.run("counting", RECORDS_FILE=tmp_path / "records.jsonl").code == 0
    records = cli.read_records(tmp_path / "records.jsonl")
    outcomes = {record["url"].removeprefix(site.url("")): (record["status"], record["error"]) for record in records}
    expected = {"/echo/0": (200, None), "/echo/2": (200, "failed"), "/missing": (404, "http"), "/moved": (301, None)}
    assert outcomes.items() >= (expected | {"/private/a": (None, "robots")}).items()
    assert outcomes.keys() >= set(site.log.pages().paths())
    assert not any("fetched_at" in item for item in project.items)


def test_what_keeps_a_crawl_from_beginning_is_not_exit_0(project, site, refusing_port, tmp_path):
    (tmp_path / "frontier.sqlite").write_text("damaged" * 100)
    causes = {
        "Redis": {"REDIS_URL": f"redis://127.0.0.1:{refusing_port}"},
        "frontier.sqlite": {"JOBDIR": tmp_path},
        "RECORDS_FILE": {"RECORDS_FILE": tmp_path},
        "FRONTIER_LEASE_SECONDS": {"FRONTIER_LEASE_SECONDS": "soon"},
    }
    for cause, settings in causes.items():
        result = project.run("pages", **settings)
        assert (result.code != 0, cause in result.stderr) == (True, True), result.stderr
    assert site.log == []


def test_a_full_disk_is_not_exit_0_and_loses_nothing(project, site, kept):
    feeds = json.dumps({"/dev/full": {"format": "jsonlines"}})
    result = project.command("crawl", "pages", "-a", f"site={site.url('')}", FEEDS=feeds, **kept).wait()
    assert (result.code, "No space left" in result.stderr) == (1, True)
    assert project.run("pages", **kept).code == 0
    assert len(project.items) == 30


def test_a_frontier_that_is_lost_on_the_way_is_not_exit_0(project, site, redis):
    worker = project.start("pages", REDIS_URL=redis.url, DOWNLOAD_DELAY=0.2)
    site.wait_for_requests(3)
    redis.client().flushall()
    assert worker.wait().code == 1


def test_a_sink_keeps_each_of_the_items_that_have_one_url(project, site, serve):
    server = BulkServer()
    assert project.run("same_url", ELASTICSEARCH_URL=serve(server).url("/pages")).code == 0
    assert len(server.documents) == 2


def test_a_pipeline_that_cannot_close_is_not_exit_0(project):
    result = project.run("own_output")
    assert (result.code, "a pipeline failed as it closed: OSError: the disk is full" in result.stderr) == (1, True)


def test_a_pipelines_own_settings_are_left_to_it(project, site, refusing_port):
    result = project.run("own_output", ELASTICSEARCH_URL=site.url("/items"), REDIS_PORT=refusing_port)
    assert (result.code, result.stderr, site.log) == (0, "", [])


def test_a_feed_that_cannot_be_resumed_is_named(project, tmp_path):
    result = project.run("nothing", "-o", tmp_path / "items.pickle", JOBDIR=tmp_path / "job")
    assert (result.code, "A crash can lose items of the pickle feed" in result.stderr) == (0, True)


def test_a_setting_with_no_effect_is_named(project):
    result = project.run("nothing", SCHEDULER_MEMORY_QUEUE="scrapy.squeues.LifoMemoryQueue", MAX_PAGES_PER_HOST=1)
    assert result.stderr.count("has no effect") == 2
