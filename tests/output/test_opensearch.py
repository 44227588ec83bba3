import asyncio
import hashlib

import pytest

from crawlerproj.output.elasticsearch_mapping import MAPPING
from tests.output.driving import deliver, elasticsearch_sink, opened, record, send, until
from tests.output.outage_crawl import PAGES, start_and_stop_sink
from tests.support import cli
from tests.support.opensearch import OpenSearch
from tests.support.site import page

pytestmark = [pytest.mark.opensearch, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def cluster():
    with OpenSearch({"http.max_content_length": "1mb"}) as node:
        yield node


def by_id(records):
    return {hashlib.sha256(each["url"].encode()).hexdigest(): each for each in records}


def fields_of(cluster, index):
    return set(cluster.ask("GET", f"/{index}/_mapping")[index]["mappings"]["properties"])


def test_records_are_kept_whole_under_their_hash_and_repeats_are_harmless(cluster):
    records = [record(number) for number in range(300)]
    deliver(elasticsearch_sink(cluster.url("repeats")), records)
    deliver(elasticsearch_sink(cluster.url("repeats")), records + records)
    assert cluster.documents("repeats") == by_id(records)


def test_records_can_be_searched(cluster):
    wanted = record(1, title="Old Maps", links=[{"url": "https://b.test/", "text": "B"}], gps={"lat": 48.9, "lon": 2.3})
    deliver(elasticsearch_sink(cluster.url("search")), [wanted, record(2, title="Other")])
    for query in (
        {"match": {"title": "maps"}},
        {"term": {"links.url": "https://b.test/"}},
        {"geo_distance": {"distance": "20km", "gps": {"lat": 49, "lon": 2.3}}},
    ):
        assert cluster.documents("search", query) == by_id([wanted])


def test_nothing_on_a_page_and_no_field_of_a_subclass_grows_the_mapping(cluster):
    names = ["", ".", "..", "a", "a.b", "a..b", ".a", "a.", " ", "_id", "x." * 2000, *map(str, range(3000))]
    records = [
        record(1, meta=dict.fromkeys(names, "text")),
        record(2, price=1, links=[{"url": "https://b.test/" + "é" * 40_000, "text": "é" * 40_000, "line": 3}]),
        record(3, price={"amount": "one"}, **{f"field{number}": number for number in range(3000)}),
    ]
    deliver(elasticsearch_sink(cluster.url("closed")), records)
    assert cluster.documents("closed") == by_id(records)
    assert fields_of(cluster, "closed") == set(MAPPING["properties"])


def test_an_index_made_beforehand_keeps_its_fields_and_gets_the_rest(cluster):
    cluster.ask("PUT", "/prepared", {"mappings": {"properties": {"title": {"type": "keyword"}}}})
    records = [record(1, title="Old Maps", meta={"a": "1", "a.b": "2"}, price=1)]
    deliver(elasticsearch_sink(cluster.url("prepared")), records)
    assert cluster.documents("prepared", {"term": {"title": "Old Maps"}}) == by_id(records)
    assert fields_of(cluster, "prepared") == set(MAPPING["properties"])


@pytest.mark.parametrize(
    ("index", "fields", "words"),
    [("misfit", {"size": "large"}, "mapper_parsing"), ("huge", {"title": "x" * 2_000_000}, "too large")],
    ids=["of the wrong type", "over the size limit"],
)
def test_a_refused_record_leaves_its_core_and_holds_up_no_other(cluster, caplog, index, fields, words):
    others = [record(number, title="y " * 20_000) for number in range(1, 60)]
    refused = record(0, **fields)
    deliver(elasticsearch_sink(cluster.url(index)), [*others[:30], refused, *others[30:]])
    documents = cluster.documents(index)
    core = documents.pop(*by_id([refused]))
    assert words in core.pop("sink_error")
    assert core | fields == refused
    assert documents == by_id(others)
    assert refused["url"] in caplog.text


def test_an_index_that_vanishes_comes_back_with_its_mapping(cluster):
    later = record(2, meta={"a": "1", "a.b": "2"})

    async def run():
        async with opened(elasticsearch_sink(cluster.url("vanishing"))) as sink:
            await send(sink, [record(1)])
            cluster.ask("DELETE", "/vanishing")
            await send(sink, [later])

    asyncio.run(run())
    assert cluster.documents("vanishing") == by_id([later])
    assert fields_of(cluster, "vanishing") == set(MAPPING["properties"])


@pytest.mark.parametrize("block", ["write", "read_only_allow_delete"])
def test_a_blocked_index_is_waited_for(cluster, caplog, block):
    records = [record(1)]

    async def run():
        async with opened(elasticsearch_sink(cluster.url(block))) as sink:
            cluster.ask("PUT", f"/{block}/_settings", {f"index.blocks.{block}": True})
            flush = asyncio.create_task(send(sink, records))
            await until(lambda: "cluster_block_exception" in caplog.text or flush.done())
            assert not flush.done()
            cluster.ask("PUT", f"/{block}/_settings", {f"index.blocks.{block}": None})
            await flush

    asyncio.run(run())
    assert cluster.documents(block) == by_id(records)


@pytest.mark.parametrize(("name", "field", "exists"), [("new", "@timestamp", False), ("made", "seen", True)])
def test_a_data_stream_keeps_the_records_of_every_crawl(cluster, site, name, field, exists):
    template = {"index_patterns": [name], "data_stream": {"timestamp_field": {"name": field}}}
    cluster.ask("PUT", f"/_index_template/{name}", template)
    if exists:
        cluster.ask("PUT", f"/_data_stream/{name}")
    site.routes = {"/": page("/next", head='<meta name="a" content="1"><meta name="a.b" content="2">'), "/next": page()}
    results = [cli.crawl(site.url(), settings={"ELASTICSEARCH_URL": cluster.url(name)}) for _ in range(2)]
    assert [(each.code, "WARNING" in each.stderr) for each in results] == [(0, False)] * 2, results[0].stderr
    sent = [each | {field: each["fetched_at"]} for result in results for each in result.records]
    assert sorted(cluster.documents(name).values(), key=lambda each: each[field]) == sent


def test_a_data_stream_takes_repeats_and_items_with_no_time_and_is_closed_again_after_a_rollover(cluster):
    cluster.ask("PUT", "/_index_template/rolling", {"index_patterns": ["rolling"], "data_stream": {}})
    first = record(1)

    async def run():
        async with opened(elasticsearch_sink(cluster.url("rolling"))) as sink:
            await send(sink, [first, {"price": 1}])
            await send(sink, [first])
            cluster.ask("POST", "/rolling/_rollover")
            await send(sink, [record(2)])
            await send(sink, [record(3, meta={"a": "1", "a.b": "2"})])

    asyncio.run(run())
    assert ["sink_error" in each for each in cluster.documents("rolling").values()] == [False] * 4


def test_a_node_that_is_killed_in_mid_crawl_and_restarted_has_every_record(cluster, site):
    crawl = start_and_stop_sink(site, {"ELASTICSEARCH_URL": cluster.url("crawl")}, cluster.kill)
    cluster.start()
    result = crawl.wait()
    assert (result.code, len(result.by_url)) == (0, PAGES)
    assert cluster.documents("crawl") == by_id(result.records)
