import json

import pytest

from tests.output.bulk_server import BulkServer
from tests.output.outage_crawl import PAGES, start_and_stop_sink
from tests.support import cli
from tests.support.site import page


def test_kafka_has_every_record_after_an_outage(site, kafka):
    crawl = start_and_stop_sink(site, {"KAFKA_RECORDS_URL": kafka.topic("pages")}, kafka.stop)
    kafka.start()
    result = crawl.wait()
    assert (result.code, len(result.by_url)) == (0, PAGES)
    assert {message.key().decode(): json.loads(message.value()) for message in kafka.messages("pages")} == result.by_url


@pytest.mark.parametrize("end", [cli.Process.kill, cli.Process.interrupt])
def test_a_crawl_that_ends_while_its_sink_is_away_makes_good_when_resumed(site, serve, tmp_path, end):
    server = BulkServer()
    settings = {"ELASTICSEARCH_URL": serve(server).url("/pages").replace("//", "//me:hunter2@"), "JOBDIR": tmp_path}
    first = end(start_and_stop_sink(site, settings | {"LOG_LEVEL": "DEBUG"}, lambda: setattr(server, "is_away", True)))
    assert len(server.documents) < PAGES
    assert "hunter2" not in first.stderr
    server.is_away = False
    assert cli.crawl(site.url(), settings=settings).code == 0
    assert len(server.documents) == PAGES


def test_a_sink_that_never_answers_stops_the_crawl_before_it_fetches(site, refusing_port):
    site.routes = {"/": page()}
    settings = {"KAFKA_RECORDS_URL": f"kafka://127.0.0.1:{refusing_port}/pages", "SINK_START_TIMEOUT": 0.5}
    result = cli.crawl(site.url(), settings=settings)
    assert (result.code, site.log, result.stderr.count("\n")) == (1, [], 1), result.stderr
    assert "did not answer" in result.stderr
