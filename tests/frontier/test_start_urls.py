"""scrapy-redis's start URLs, and the set of what was published to Kafka."""

import asyncio

import pytest
from redis.crc import key_slot

from tests.frontier.stores import in_loop
from tests.support.redis_server import SLOTS

URLS = [b"http://a.test/1", b"http://a.test/2", b"\xff"]


def fill(store, key, *command):
    with store.nodes[key_slot(key.encode()) * len(store.nodes) // SLOTS].client() as client:
        client.execute_command(command[0], key, *command[1:])


@pytest.mark.parametrize(
    ("settings", "command"),
    [
        ({}, ["RPUSH", *URLS]),
        ({"REDIS_START_URLS_AS_SET": "1"}, ["SADD", *URLS]),
        ({"REDIS_START_URLS_AS_ZSET": "1"}, ["ZADD", 3, URLS[0], 2, URLS[1], 1, URLS[2]]),
    ],
)
@in_loop
async def test_start_urls_stay_until_forgotten_and_two_workers_lose_none(shared, settings, command):
    key = f"{{feeds}}:{shared.name}"
    fill(shared, key, *command)
    one, other = [await shared.join(REDIS_START_URLS_KEY="{feeds}:%(name)s", **settings) for _ in "12"]
    first = await one.start_urls.peek(shared.name, 2)
    assert first == URLS[:2] or (command[0] == "SADD" and len(first) == 2)
    assert sorted(await other.start_urls.peek(shared.name, 9)) == URLS
    await asyncio.gather(one.start_urls.forget(shared.name, first), other.start_urls.forget(shared.name, first))
    assert sorted(first + await other.start_urls.peek(shared.name, 9)) == URLS
    await asyncio.gather(one.leave(), other.leave())


@in_loop
async def test_a_url_is_unpublished_until_it_is_marked(shared):
    frontier, urls = shared.handle(), [f"https://site{number}.test/" for number in range(2500)]
    assert await frontier.unpublished(urls + urls[:9]) == urls
    assert not any(shared.keys_by_node())
    await frontier.mark_published(urls[::2])
    assert await frontier.unpublished(urls) == urls[1::2]
    assert await frontier.join(None) is None
    await frontier.leave()
