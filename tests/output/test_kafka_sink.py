import asyncio
import json

import pytest
from confluent_kafka import KafkaError

from crawlerproj.errors import InputError, OutputError
from tests.output.driving import deliver, kafka_sink, opened, record, send, until
from tests.support.kafka import PRODUCE


def stored(kafka):
    return sorted((json.loads(message.value()) for message in kafka.messages("out")), key=lambda each: each["url"])


def test_records_arrive_whole_and_keyed_by_url(kafka):
    records = [record(1000 + number, title="Bücher \u2028", meta={"a.b": "c"}) for number in range(500)]
    deliver(kafka_sink(kafka.topic("out"), {}), records)
    assert stored(kafka) == records
    assert all(message.key().decode() == json.loads(message.value())["url"] for message in kafka.messages("out"))


def test_a_full_local_queue_loses_nothing(kafka):
    records = [record(100 + number) for number in range(50)]
    deliver(kafka_sink(kafka.topic("out"), {"queue.buffering.max.messages": 7}), records)
    assert stored(kafka) == records


def test_a_flush_waits_out_an_outage_says_so_and_may_be_cancelled(kafka, caplog):
    records = [record(number) for number in range(10)]

    async def run():
        async with opened(kafka_sink(kafka.topic("out"), {})) as sink:
            await send(sink, records[:3])
            kafka.stop()
            flush = asyncio.create_task(send(sink, records[3:6]))
            await until(lambda: "Waiting for kafka://" in caplog.text)
            assert not flush.done()
            flush.cancel()
            kafka.start()
            await send(sink, records[6:])

    asyncio.run(run())
    assert stored(kafka) == records


def test_closing_does_not_wait_for_a_broker_that_is_away(kafka):
    async def run():
        sink = kafka_sink(kafka.topic("out"), {})
        await sink.open()
        kafka.stop()
        sink.add(record(1))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(sink.flush(), 0.3)
        await asyncio.wait_for(sink.close(), 30)

    asyncio.run(run())
    kafka.start()
    assert stored(kafka) == []


@pytest.mark.parametrize(
    "code",
    [KafkaError.NOT_ENOUGH_REPLICAS, KafkaError.UNKNOWN, KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER],
    ids=["retried by librdkafka", "reported as failed", "fatal to the producer"],
)
def test_passing_failures_lose_nothing(kafka, code):
    records = [record(number) for number in range(10)]
    kafka.fail_next(PRODUCE, code, code)
    deliver(kafka_sink(kafka.topic("out"), {}), records)
    assert {each["url"] for each in stored(kafka)} == {each["url"] for each in records}


def test_a_record_too_large_to_send_leaves_its_core_and_the_reason(kafka, caplog):
    deliver(kafka_sink(kafka.topic("out"), {}), [record(1), record(2, title="x" * 2_000_000), record(3)])
    first, large, last = stored(kafka)
    assert "sink_error" not in first | last
    assert (large["url"], large["status"], "title" in large) == ("https://site.test/2", 200, False)
    assert "too large" in large["sink_error"]
    assert "https://site.test/2" in caplog.text


@pytest.mark.parametrize(("refusals", "cut_down"), [(1, 0), (2, 1)])
def test_only_a_record_that_the_broker_refuses_by_itself_is_cut_down(kafka, refusals, cut_down):
    # One URL, so one partition, and the linger makes one batch of them.
    records = [record(1, title=str(number)) for number in range(3)]
    kafka.fail_next(PRODUCE, *[KafkaError.MSG_SIZE_TOO_LARGE] * refusals)
    deliver(kafka_sink(kafka.topic("out"), {"linger.ms": 5000}), records)
    assert sorted("sink_error" in each for each in stored(kafka)) == [False] * (3 - cut_down) + [True] * cut_down


def test_a_broker_that_refuses_even_the_core_is_an_error(kafka):
    kafka.fail_next(PRODUCE, *[KafkaError.MSG_SIZE_TOO_LARGE] * 3)
    with pytest.raises(OutputError, match="too large"):
        deliver(kafka_sink(kafka.topic("out"), {}), [record(1)])


def test_being_denied_is_an_error(kafka):
    kafka.fail_next(PRODUCE, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    with pytest.raises(OutputError, match="authorization failed"):
        deliver(kafka_sink(kafka.topic("out"), {}), [record(1)])


def test_a_topic_that_does_not_exist_is_an_error_on_opening(kafka):
    kafka.fail_topic("out", KafkaError.UNKNOWN_TOPIC_OR_PART)
    with pytest.raises(OutputError, match="Unknown topic"):
        deliver(kafka_sink(f"kafka://{kafka.brokers}/out", {}, SINK_START_TIMEOUT=0.5), [])


def test_a_broker_that_never_answers_is_an_error_that_gives_the_cause(refusing_port):
    with pytest.raises(OutputError, match=r"did not answer in 0\.5 s: .*refused"):
        deliver(kafka_sink(f"kafka://127.0.0.1:{refusing_port}/out", {}, SINK_START_TIMEOUT=0.5), [])


def test_params_reach_librdkafka_and_a_bad_one_is_named(kafka):
    with pytest.raises(InputError, match=r'KAFKA_PARAMS: No such configuration property: "sasl\.pasword"') as raised:
        deliver(kafka_sink(kafka.topic("out"), {"sasl.pasword": "hunter2"}), [])
    assert "hunter2" not in str(raised.value)
