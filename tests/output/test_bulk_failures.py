import asyncio
import base64
from collections import Counter

import pytest

from crawlerproj.errors import OutputError
from tests.output.bulk_server import BulkServer, answer
from tests.output.driving import deliver, elasticsearch_sink, opened, record, send, until
from tests.support.site import hang, page, raw
from tests.support.tls import Authority

RECORDS = [record(number) for number in range(10)]


@pytest.fixture
def server(site):
    site.routes = BulkServer()
    return site.routes


@pytest.fixture
def sink(site, server):
    return elasticsearch_sink(site.url("/pages"))


@pytest.mark.parametrize("reply", [answer(429), answer(503), raw(b""), raw(b"nonsense\r\n\r\n")])
def test_a_bulk_that_fails_for_now_is_sent_again(server, sink, reply, caplog):
    server.replies = [reply, reply]
    deliver(sink, RECORDS)
    assert server.records() == RECORDS
    assert caplog.text.count("Waiting for") == 1


@pytest.mark.parametrize("status", [429, 503, 404])
def test_only_the_items_that_failed_are_sent_again(server, sink, status):
    tries = Counter()

    def judge(document):
        tries[document["url"][-1]] += 1
        return status if document["url"][-1] == "3" and tries["3"] < 3 else 201

    server.judge = judge
    deliver(sink, RECORDS)
    assert server.records() == RECORDS
    assert tries == Counter("012345678933")


def test_an_item_that_is_refused_whatever_it_holds_is_an_error(server, sink):
    server.judge = lambda document: 400
    with pytest.raises(OutputError, match=r"refuses even the core.*as the test says"):
        deliver(sink, RECORDS)


@pytest.mark.parametrize(
    ("reply", "words"),
    [(answer(401), "credentials"), (answer(403), "HTTP 403"), (page(), "does not answer as Elasticsearch")],
)
def test_what_trying_again_cannot_mend_is_an_error(server, sink, reply, words):
    server.replies = [reply]
    with pytest.raises(OutputError, match=words):
        deliver(sink, RECORDS)


def test_an_index_that_neither_we_nor_a_write_may_create_is_an_error(server, sink):
    server.denied, server.judge = {"PUT"}, lambda document: 404
    with pytest.raises(OutputError, match=r"cannot create .*HTTP 403"):
        deliver(sink, RECORDS)


def test_a_user_who_may_not_write_at_all_is_an_error(server, sink):
    server.judge = lambda document: 403
    with pytest.raises(OutputError, match=r"cannot write .*HTTP 403"):
        deliver(sink, RECORDS)


def test_a_cancelled_flush_loses_nothing_and_a_later_record_of_a_url_wins(site, server, sink):
    server.replies = [hang()]
    later = record(0, title="later")

    async def run():
        async with opened(sink):
            flush = asyncio.create_task(send(sink, RECORDS))
            await until(lambda: not server.replies)
            sink.add(later)
            flush.cancel()
            await asyncio.wait([flush])
            await send(sink, [])

    asyncio.run(run())
    assert server.records() == [later, *RECORDS[1:]]


def test_credentials_are_sent_and_never_shown(site, server, caplog):
    caplog.set_level("DEBUG")
    server.replies = [raw(b"nonsense\r\n\r\n"), answer(401)]
    with pytest.raises(OutputError) as raised:
        deliver(elasticsearch_sink(site.url("/pages").replace("//", "//elastic:hunter%402@")), RECORDS)
    token = base64.b64encode(b"elastic:hunter@2").decode()
    assert {request.headers["authorization"] for request in site.log} == {f"Basic {token}"}
    assert "Waiting for" in caplog.text
    assert not any(secret in caplog.text + str(raised.value) for secret in ("hunter", token))


def test_an_api_key_is_sent(site, server):
    deliver(elasticsearch_sink(site.url("/pages"), ELASTICSEARCH_API_KEY="abc=="), RECORDS)
    assert {request.headers["authorization"] for request in site.log} == {"ApiKey abc=="}


def test_certificates_are_verified(serve, tmp_path):
    authority, server = Authority(tmp_path), BulkServer()
    url = serve(server, tls=authority.server_context("127.0.0.1")).url("/pages")
    with pytest.raises(OutputError, match="ELASTICSEARCH_CA_CERTS"):
        deliver(elasticsearch_sink(url), RECORDS)
    deliver(elasticsearch_sink(url, ELASTICSEARCH_CA_CERTS=str(authority.file)), RECORDS)
    assert server.records() == RECORDS


def test_a_cluster_that_never_answers_is_an_error(refusing_port):
    with pytest.raises(OutputError, match=r"not ready in 0\.5 s: Cannot connect"):
        deliver(elasticsearch_sink(f"http://127.0.0.1:{refusing_port}/pages", SINK_START_TIMEOUT=0.5), [])
