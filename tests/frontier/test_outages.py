"""What a worker does when Redis is away, full, or back empty."""

import asyncio
import logging
import signal
from time import monotonic

import pytest
from redis.crc import key_slot

from crawlerproj.errors import FrontierError
from crawlerproj.frontier.messages import Batch, Definition
from crawlerproj.frontier.redis import frontier as frontier_module
from crawlerproj.frontier.redis import transport
from tests.frontier.relay import Relay
from tests.frontier.stores import SPREAD, RedisStore, done, drain, entry, in_loop, names, take
from tests.support.cli import wait_until
from tests.support.redis_server import RedisCluster, RedisServer


@pytest.fixture
def server():
    with RedisServer() as server:
        yield server


async def refused(frontier, match):
    with pytest.raises(FrontierError, match=match) as caught:
        await frontier.join(Definition({}, "host"))
    await frontier.leave()
    return str(caught.value)


@in_loop
async def test_a_redis_that_cannot_be_used_is_an_error_at_the_start():
    with RedisServer(password="hunter2", maxmemory_policy="allkeys-lru") as server:
        store = RedisStore(server)
        messages = [await refused(store.handle(), "maxmemory-policy is allkeys-lru")]
        messages.append(await refused(store.handle(REDIS_URL=server.url.replace("2@", "23@")), "password"))
        server.stop()
        messages.append(await refused(store.handle(), f"cannot reach Redis at 127.0.0.1:{server.port}"))
    assert "hunter2" not in "".join(messages)


@in_loop
async def test_a_refusal_that_lasts_is_an_error_at_the_start(monkeypatch):
    monkeypatch.setattr(transport, "SETTLING_SECONDS", 0.2)
    with RedisServer(min_replicas_to_write=1) as server:
        await refused(RedisStore(server).handle(), "failed: NOREPLICAS")


@in_loop
async def test_host_port_db_and_params_are_read_as_scrapy_redis_reads_them():
    with RedisServer(password="hunter2") as server:
        params = '{"password": "hunter2", "decode_responses": true, "socket_timeout": "30"}'
        settings = {"REDIS_HOST": "127.0.0.1", "REDIS_PORT": str(server.port), "REDIS_DB": "3", "REDIS_PARAMS": params}
        frontier = await RedisStore(server, REDIS_URL=None, **settings).start(entry("a"))
        assert names(await drain(frontier)) == ["a"]
        await frontier.leave()
        with server.client() as client:
            assert list(client.info("keyspace")) == ["db3"]


@pytest.mark.parametrize(
    ("name", "value", "message"), [("maxmemory", 1, "out of memory"), ("maxmemory-policy", "allkeys-lfu", "evict")]
)
@in_loop
async def test_a_redis_that_fills_up_or_may_evict_stops_the_worker_and_loses_nothing(
    server, monkeypatch, name, value, message
):
    monkeypatch.setattr(frontier_module, "POLICY_CHECK_SECONDS", 0)
    store = RedisStore(server)
    frontier = await store.start(entry("a"))
    leases = await take(frontier)
    with server.client() as client:
        before = client.config_get(name)[name]
        client.config_set(name, value)
        with pytest.raises(FrontierError, match=message):
            await frontier.exchange(Batch(entries=[entry("b")], results=done(leases), want=1))
        await frontier.leave()
        client.config_set(name, before)
    frontier = await store.join()
    assert [(lease.entry, lease.losses) for lease in await drain(frontier)] == [(entry("a"), 0)]
    await frontier.leave()


@pytest.mark.parametrize("kind", [RedisServer, RedisCluster])
@in_loop
async def test_a_worker_waits_out_a_restart_and_says_so_once(kind, caplog):
    with kind(aof=True, appendfsync="always") as server:
        store = RedisStore(server)
        frontier = await store.start(*SPREAD)
        leases = await take(frontier, 6)
        store.nodes[-1].kill()
        calls = asyncio.gather(frontier.exchange(Batch(results=done(leases))), frontier.status())
        await asyncio.sleep(0.3)
        assert not calls.done()
        await asyncio.to_thread(store.nodes[-1].start)
        grant, _ = await calls
        assert not grant.rewound
        assert sorted(lease.entry for lease in leases + await drain(frontier)) == sorted(SPREAD)
        await frontier.leave()
    away, back = (record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING)
    assert "is away" in away
    assert "is back" in back


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
@in_loop
async def test_waiting_can_be_cancelled_and_leaving_does_not_wait(server, how):
    frontier = await RedisStore(server).start(entry("a"))
    server.process.send_signal(how)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(take(frontier), 0.2)
    began = monotonic()
    await frontier.leave()
    assert monotonic() - began < frontier_module.LEAVE_TIMEOUT


@in_loop
async def test_a_frozen_redis_is_said_to_be_away_long_before_its_timeout(server, monkeypatch, caplog):
    frontier = await RedisStore(server, REDIS_PARAMS={"socket_timeout": 600}).start(entry("a"))
    monkeypatch.setattr(transport, "SILENCE_SECONDS", 0.1)
    server.process.send_signal(signal.SIGSTOP)
    taking = asyncio.create_task(take(frontier))
    await asyncio.to_thread(wait_until, lambda: "is away (no answer in time)" in caplog.text)
    server.process.send_signal(signal.SIGCONT)
    assert names(await taking) == ["a"]
    await frontier.leave()


@in_loop
async def test_state_that_is_gone_from_any_node_is_an_error(shared):
    frontier = await shared.start(*SPREAD)
    shared.erase(next(index for index in (-1, 0) if not has_manifest(shared, index) or len(shared.nodes) == 1))
    with pytest.raises(FrontierError, match="state is gone"):
        await take(frontier)
    await frontier.leave()
    if len(shared.nodes) > 1:
        await refused(shared.handle(named=False), "state is gone.*crawlerproj reset")


def has_manifest(store, index):
    return any(key.endswith(b":charter") for key in store.keys_by_node()[index])


@in_loop
async def test_a_crawl_made_anew_is_not_taken_for_the_old_one(server):
    store = RedisStore(server)
    old = await store.start(entry("a"))
    server.restart()
    new = await store.start()
    with pytest.raises(FrontierError, match="state is gone"):
        await take(old)
    await asyncio.gather(old.leave(), new.leave())


@pytest.mark.parametrize("taken_for_dead", [False, True])
@in_loop
async def test_a_call_whose_reply_was_lost_is_applied_once(shared_server, taken_for_dead):
    store = RedisStore(shared_server)
    other = await store.join()

    async def meanwhile():
        if taken_for_dead:
            store.expire(frontier)
            await other.exchange(Batch())

    async with Relay(shared_server) as relay:
        frontier = await store.start(entry("a"), REDIS_URL=relay.url)
        results = done(await take(frontier), tally="ok")
        relay.instead_of_reply = meanwhile
        grant = await frontier.exchange(Batch(entries=[entry("b"), entry("c", force=True)], results=results, want=1))
        assert (relay.lost, grant.admitted, grant.rewound) == (1, [True, True], taken_for_dead)
        assert names(grant.leases) == ([] if taken_for_dead else ["b"])
        status = await frontier.status()
        assert (status.queued + status.in_flight, status.in_flight, status.tallies) == (2, len(grant.leases), {"ok": 1})
        await asyncio.gather(frontier.leave(), other.leave())


@in_loop
async def test_a_lost_reply_to_leaving_does_not_keep_a_crawl_that_should_go(shared_server):
    store = RedisStore(shared_server, SCHEDULER_PERSIST=False)

    async def lose_one_more():
        # A failure on a connection that was idle is always tried again, so one loss would show nothing.
        relay.instead_of_reply = lose_one_more if relay.lost < 2 else None

    async with Relay(shared_server) as relay:
        frontier = await store.start(REDIS_URL=relay.url)
        relay.instead_of_reply = lose_one_more
        await frontier.leave()
    assert (relay.lost, store.keys_by_node()) == (2, [[]])


@in_loop
async def test_a_worker_follows_its_shard_to_another_node(shared_cluster):
    store = RedisStore(shared_cluster)
    frontier = await store.start(*SPREAD)
    leases = await take(frontier, 6)
    source, target, third = (node.client() for node in store.nodes)
    source_id, target_id = (client.execute_command("CLUSTER MYID") for client in (source, target))
    slot = key_slot(store.keys_by_node()[0][0])
    target.execute_command("CLUSTER SETSLOT", slot, "IMPORTING", source_id)
    source.execute_command("CLUSTER SETSLOT", slot, "MIGRATING", target_id)
    keys = source.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 1000)
    source.migrate("127.0.0.1", store.nodes[1].port, keys, 0, 60_000)
    during = asyncio.create_task(frontier.exchange(Batch(results=done(leases))))
    await asyncio.sleep(0.1)
    for client in (target, source, third):
        client.execute_command("CLUSTER SETSLOT", slot, "NODE", target_id)
        client.close()
    assert not (await during).rewound
    assert sorted(lease.entry for lease in leases + await drain(frontier)) == sorted(SPREAD)
    await frontier.leave()
