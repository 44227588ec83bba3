"""Users with few rights, data streams and Elasticsearch's own CA, from the command line."""

import pytest

from tests.output.bulk_server import BulkServer
from tests.support import cli
from tests.support.site import page
from tests.support.tls import STRICT_SCRAPY, Authority


@pytest.fixture
def server():
    return BulkServer()


@pytest.fixture
def crawl(site, serve, server):
    site.routes = {"/": page("/next"), "/next": page()}

    def run(tls=None, settings=(), **options):
        url = serve(server, tls=tls).url("/pages")
        result = cli.crawl(site.url(), settings={"ELASTICSEARCH_URL": url, **dict(settings)}, **options)
        assert (result.code, len(result.records)) == (0, 2), result.stderr
        return result

    return run


@pytest.mark.parametrize(
    ("denied", "mapping", "is_mapped"),
    [
        ({"HEAD", "GET"}, None, True),
        ({"HEAD", "GET"}, {}, False),
        ({"HEAD", "GET", "PUT"}, None, False),
        ({"GET"}, {}, False),
        ({"PUT"}, None, False),
    ],
)
def test_the_mapping_is_set_where_rights_allow_and_what_they_do_not_is_said_once(
    crawl, server, denied, mapping, is_mapped
):
    server.denied, server.mapping = denied, mapping
    result = crawl()
    assert (server.records(), bool(server.mapping)) == (result.records, is_mapped)
    (warning,) = (line for line in result.stderr.splitlines() if line.startswith("WARNING"))
    assert ("mapping" in warning, "HTTP 403" in warning) == (True, True)


@pytest.mark.parametrize("refusal", [400, 403], ids=["a data stream", "create_doc"])
def test_where_only_create_works_each_fetch_is_kept_once_though_a_reply_is_lost(crawl, server, refusal):
    server.denied, server.index_refusal, server.replies_to_lose = {"HEAD", "GET", "PUT"}, refusal, 1
    first, second = crawl(), crawl()
    sent = [each | {"@timestamp": each["fetched_at"]} for each in first.records + second.records]
    assert list(server.documents.values()) == sent
    assert ("cannot be replaced" in second.stderr) == (refusal == 403)


def test_a_record_that_goes_to_a_failure_store_counts_as_refused(crawl, server):
    server.more = lambda document: {} if "sink_error" in document else {"failure_store": "used"}
    assert crawl().stderr.count("failure store") == 2
    assert all("sink_error" in each for each in server.records())


@pytest.mark.parametrize("is_in_settings", [True, False])
def test_an_authority_without_key_usage_is_trusted(crawl, server, tmp_path, is_in_settings):
    authority = Authority(tmp_path, key_usage=False)
    trust = {"settings": {"ELASTICSEARCH_CA_CERTS": authority.file}} if is_in_settings else {"env": authority.env}
    assert crawl(authority.server_context("127.0.0.1"), program=STRICT_SCRAPY, **trust).records == server.records()
