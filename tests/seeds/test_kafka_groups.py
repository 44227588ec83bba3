"""Consumer groups, idle time and KAFKA_PARAMS, from the command line."""

import json
import time

import pytest
from confluent_kafka import Consumer, KafkaError

from tests.support import cli
from tests.support.kafka import FETCH
from tests.support.site import page

SETTINGS = {"ALLOW_PRIVATE_ADDRESSES": 1, "DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": 0}
NEW_PROTOCOL = {"group.protocol": "consumer"}


@pytest.fixture
def urls(kafka, site):
    site.routes = lambda request: page()
    urls = {site.url(f"/{number}") for number in range(12)}
    kafka.topic("urls")
    kafka.publish("urls", [(url, None) for url in urls])
    return urls


def start(kafka, params, topic="urls", **settings):
    settings = SETTINGS | {"MAX_IDLE_TIME_BEFORE_CLOSE": 0.3, "KAFKA_PARAMS": json.dumps(params)} | settings
    return cli.start("crawl", "links", "-a", f"seeds=kafka://{kafka.brokers}/{topic}", settings=settings)


@pytest.mark.parametrize("params", [{}, NEW_PROTOCOL, {"partition.assignment.strategy": "cooperative-sticky"}])
def test_the_users_group_reads_the_topic_by_any_protocol(kafka, urls, params):
    result = start(kafka, params | {"group.id": "mine"}).wait()
    assert (result.code, set(result.by_url), "KAFKA_PARAMS" in result.stderr) == (0, urls, False), result.stderr
    assert kafka.committed("urls", "mine") == len(urls)


def test_a_slow_first_fetch_is_not_idle_time(kafka, urls):
    kafka.delay_next(FETCH, 2)
    assert set(start(kafka, {}).wait().by_url) == urls


def test_a_worker_outwaits_a_member_that_holds_partitions_and_reads_nothing(kafka, urls, site):
    params = NEW_PROTOCOL | {"group.id": "mine"}
    other = Consumer(params | {"bootstrap.servers": kafka.brokers, "enable.auto.commit": False})
    other.subscribe(["urls"])
    cli.wait_until(lambda: other.poll(0.05) or other.assignment())
    worker = start(kafka, params, SINK_START_TIMEOUT=1)
    cli.wait_until(lambda: other.poll(0.05) or "unread" in worker.stderr or not worker.running)
    other.close()
    result = worker.wait()
    assert (result.code, set(result.by_url)) == (0, urls), result.stderr


def test_a_worker_that_is_never_given_a_partition_ends_once_the_group_has_read_all(kafka, urls):
    params = NEW_PROTOCOL | {"group.id": "mine"}
    assert set(start(kafka, params).wait().by_url) == urls
    other = Consumer(params | {"bootstrap.servers": kafka.brokers})
    other.subscribe(["urls"])
    cli.wait_until(lambda: other.poll(0.05) or other.assignment())
    result = start(kafka, params, SINK_START_TIMEOUT=1).wait()
    other.close()
    assert (result.code, result.records, result.stderr.count("no partition")) == (0, [], 1), result.stderr


def test_a_topic_that_comes_late_is_read(kafka, urls):
    kafka.fail_topic("urls", KafkaError.UNKNOWN_TOPIC_OR_PART)
    worker = start(kafka, {"topic.metadata.refresh.interval.ms": 200})
    cli.wait_until(lambda: "Unknown topic" in worker.stderr or not worker.running)
    time.sleep(1)
    kafka.fail_topic("urls", 0)
    assert set(worker.wait().by_url) == urls


@pytest.mark.parametrize("params", [{}, NEW_PROTOCOL])
def test_a_topic_that_never_comes_is_an_error(kafka, params):
    kafka.fail_topic("typo", KafkaError.UNKNOWN_TOPIC_OR_PART)
    result = start(kafka, params, "typo", SINK_START_TIMEOUT=1).wait()
    assert (result.code, "Unknown topic" in result.stderr.splitlines()[-1]) == (1, True), result.stderr


@pytest.mark.parametrize(
    ("params", "code"),
    [
        ({"auto.offset.reset": "latest"}, 0),
        ({"default.topic.config": {"auto.offset.reset": "error"}}, 1),
        ({"group.id": ""}, 2),
    ],
)
def test_a_new_group_that_is_told_to_read_nothing_ends(kafka, urls, params, code):
    result = start(kafka, params).wait(30)
    assert (result.code, result.records) == (code, []), result.stderr


def test_each_property_that_is_not_followed_is_named_once(kafka, urls):
    overridden = {
        "request.required.acks": 1,
        "enable.auto.commit": True,
        "metadata.broker.list": "127.0.0.1:1",
        "transactional.id": "mine",
        "sasl.mechanism": "PLAIN",
    }
    followed = {"acks": -1, "group.id": "mine", "linger.ms": 1, "max.in.flight": 10}
    result = start(kafka, overridden | followed, KAFKA_RECORDS_URL=kafka.topic("pages")).wait(30)
    assert (result.code, len(kafka.messages("pages"))) == (0, len(urls)), result.stderr
    lines = [line for line in result.stderr.splitlines() if "KAFKA_PARAMS" in line]
    assert ([sum(name in line for line in lines) for name in overridden], len(lines)) == ([1] * 5, 5), lines


def test_a_consumers_property_is_named_where_nothing_consumes(kafka, urls, site):
    settings = {"KAFKA_RECORDS_URL": kafka.topic("pages"), "KAFKA_PARAMS": '{"group.id": "mine"}'}
    result = cli.crawl(site.url(), settings=settings)
    assert (result.code, result.stderr.count("group.id")) == (0, 1), result.stderr
