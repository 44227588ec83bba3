import asyncio
from contextlib import asynccontextmanager

import pytest
from confluent_kafka import KafkaError

from crawlerproj.errors import FatalError
from crawlerproj.output.kafka_client import Topic
from crawlerproj.output.kafka_publisher import Publisher
from crawlerproj.seeds.kafka_messages import message_for, seed_from
from crawlerproj.seeds.kafka_topic import KafkaSeeds
from crawlerproj.seeds.parsing import parse_seed
from tests.support.kafka import JOIN_GROUP, OFFSET_COMMIT

URLS = [f"https://site.test/{number}" for number in range(10, 50)]
# The built-in cluster holds up a group's second forming for nearly a whole session.
QUICK = {"session.timeout.ms": 2000, "heartbeat.interval.ms": 200}


@asynccontextmanager
async def member(url, on_bad_row=lambda offset, reason: pytest.fail(reason), start_timeout=30):
    seeds = KafkaSeeds(url, "crawl", QUICK, on_bad_row, start_timeout=start_timeout)
    try:
        async with asyncio.timeout(90):
            yield seeds
    finally:
        await seeds.close()


async def take(seeds, count):
    taken = []
    while len(taken) < count:
        taken += await seeds.poll()
    return sorted(taken)


@pytest.fixture
def topic(kafka):
    url = kafka.topic("urls")
    kafka.publish("urls", [(each, None) for each in URLS])
    return url


@pytest.mark.parametrize(
    ("key", "value", "url"),
    [
        (b"http://key.test/", None, "http://key.test/"),
        (b"http://key.test/", b"http://value.test/", "http://value.test/"),
        (b"http://key.test/", b'{"url": "http://value.test/"}', "http://key.test/"),
        (b"http://key.test/", b"value.test", "http://key.test/"),
        (b"http://key.test/", b"\xff\x00", "http://key.test/"),
        (b"key.test", b"value.test", "https://key.test/"),
        (b"17", b"http://value.test/\n", "http://value.test/"),
        (None, b"value.test", "https://value.test/"),
    ],
)
def test_the_value_wins_only_where_it_is_a_url(key, value, url):
    assert seed_from(key, value).url == url


def test_offsets_move_only_on_commit_and_what_was_not_committed_comes_again(kafka, topic):
    async def run():
        async with member(topic) as seeds:
            assert not seeds.assigned
            assert [seed.url for seed in await take(seeds, 40)] == URLS
            assert seeds.assigned
        assert kafka.committed("urls", "crawl") == 0
        async with member(topic) as seeds:
            assert [seed.url for seed in await take(seeds, 40)] == URLS
            await seeds.commit()
        assert kafka.committed("urls", "crawl") == 40

    asyncio.run(run())


def test_a_cancelled_poll_skips_nothing(kafka, topic):
    async def run():
        async with member(topic) as seeds:
            taken = []
            while len(taken) < 40:
                poll = asyncio.create_task(seeds.poll())
                await asyncio.sleep(0)
                poll.cancel()
                await asyncio.wait([poll])
                await seeds.commit()
                assert kafka.committed("urls", "crawl") == len(taken)
                taken += await seeds.poll()
            assert sorted(seed.url for seed in taken) == URLS

    asyncio.run(run())


def test_a_failed_commit_is_made_good_by_the_next(kafka, topic):
    async def run():
        async with member(topic) as seeds:
            await take(seeds, 40)
            kafka.fail_next(OFFSET_COMMIT, KafkaError.INVALID_COMMIT_OFFSET_SIZE)
            await seeds.commit()
            assert kafka.committed("urls", "crawl") == 0
            await seeds.commit()
            assert kafka.committed("urls", "crawl") == 40

    asyncio.run(run())


def test_bad_messages_are_reported_and_committed(kafka):
    url, bad = kafka.topic("urls"), {}
    kafka.publish("urls", [("k", "ftp://a.test/"), ("k", None), ("k", "http://a.test/")])

    async def run():
        async with member(url, on_bad_row=bad.__setitem__) as seeds:
            assert [seed.url for seed in await take(seeds, 1)] == ["http://a.test/"]
            await seeds.commit()

    asyncio.run(run())
    assert list(bad) == [0, 1]
    assert kafka.committed("urls", "crawl") == 3


def test_a_bare_domain_stays_bare_and_its_key_is_a_url(kafka):
    url, sent = kafka.topic("urls"), [parse_seed("a.test"), parse_seed("https://b.test/")]

    async def run():
        publisher = Publisher(Topic.parse(url, "--to"), {}, start_timeout=30)
        for seed in sent:
            publisher.publish(message_for(seed))
        await publisher.flush()
        await publisher.close()
        async with member(url) as seeds:
            assert await take(seeds, 2) == sent

    asyncio.run(run())
    assert {message.key() for message in kafka.messages("urls")} == {b"https://a.test/", b"https://b.test/"}


def test_polling_goes_on_through_an_outage_which_is_not_idle_time(kafka, topic, caplog):
    async def run():
        async with member(topic) as seeds:
            await take(seeds, 40)
            await seeds.commit()
            kafka.stop()
            while "Waiting for" not in caplog.text:
                assert await seeds.poll() == []
            assert not seeds.assigned
            kafka.start()
            while not seeds.assigned:
                assert await seeds.poll() == []
            kafka.publish("urls", [("late.test", None)])
            assert [seed.host for seed in await take(seeds, 1)] == ["late.test"]

    asyncio.run(run())


def first_seed(url, **options):
    async def run():
        async with member(url, **options) as seeds:
            return await take(seeds, 1)

    return asyncio.run(run())


def test_being_denied_is_an_error(kafka, topic):
    kafka.fail_next(JOIN_GROUP, KafkaError.GROUP_AUTHORIZATION_FAILED)
    with pytest.raises(FatalError, match="authorization failed"):
        first_seed(topic)


def test_a_broker_that_never_answers_is_an_error(refusing_port):
    with pytest.raises(FatalError, match=r"did not answer in 0\.5 s: .*refused"):
        first_seed(f"kafka://127.0.0.1:{refusing_port}/urls", start_timeout=0.5)
