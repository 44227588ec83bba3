"""A URL whose offset is committed must outlive whatever befalls the frontier."""

import asyncio
import threading

import pytest

from tests.support import cli
from tests.support.site import page

SETTINGS = {
    "ALLOW_PRIVATE_ADDRESSES": 1,
    "DOWNLOAD_DELAY": 0,
    "AUTOTHROTTLE_ENABLED": 0,
    "MAX_IDLE_TIME_BEFORE_CLOSE": 1,
    "KAFKA_PARAMS": '{"session.timeout.ms": 3000, "heartbeat.interval.ms": 200}',
}


@pytest.fixture
def gate(site):
    """Pages are held back until this is set."""
    is_open = threading.Event()

    async def answer(request):
        while request.path != "/robots.txt" and not is_open.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        return page()

    site.routes = answer
    return is_open


def publish(kafka, site, numbers):
    urls = {site.url(f"/{number}") for number in numbers}
    kafka.publish("urls", [(url, None) for url in urls])
    return urls


def test_without_redis_or_jobdir_the_topic_keeps_what_is_not_yet_crawled(kafka, site, gate):
    command = ("crawl", "links", "-a", f"seeds={kafka.topic('urls')}")
    urls = publish(kafka, site, range(20))
    first = cli.start(*command, settings=SETTINGS)
    cli.wait_until(lambda: site.log.pages() or not first.running)
    first.interrupt()
    gate.set()
    assert set(cli.run(*command, settings=SETTINGS).by_url) == urls
    assert cli.run(*command, settings=SETTINGS).records == []


def test_urls_that_redis_forgets_after_their_offsets_are_committed_are_queued_again(kafka, redis, site, gate):
    command = ("crawl", "links", "-a", "crawl=fed", "-a", f"seeds={kafka.topic('urls')}")
    urls = publish(kafka, site, [0])
    worker = cli.start(*command, settings=SETTINGS | {"REDIS_URL": redis.url})
    cli.wait_until(lambda: site.log.pages() or not worker.running)
    with redis.client() as client:
        client.save()
    urls |= publish(kafka, site, range(1, 20))
    cli.wait_until(lambda: kafka.committed("urls", "fed") == len(urls))
    redis.restart()
    gate.set()
    result = worker.wait()
    assert (result.code, {record["url"] for record in result.records}) == (0, urls), result.stderr
