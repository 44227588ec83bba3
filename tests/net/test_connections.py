"""Connecting, keeping connections alive, and staying within the limit on open files."""

import asyncio
import gc
import os
import resource
import socket
import weakref
from contextlib import ExitStack, contextmanager, suppress
from time import monotonic

import pytest

from crawlerproj.errors import FatalError
from crawlerproj.net.connection import Connection
from crawlerproj.net.response_parser import Reply
from tests.net.wire import CLOSE, Client, Wire, ok, until


@contextmanager
def open_files_limit(limit):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


@contextmanager
def no_file_free():
    with open_files_limit(256), ExitStack() as files:
        with suppress(OSError):
            while True:
                files.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        yield


@contextmanager
def silent_port(address, port=0):
    """A port whose queue is full, so that it neither accepts nor refuses."""
    with socket.create_server((address, port), backlog=0) as listener, socket.create_connection(listener.getsockname()):
        yield listener.getsockname()[1]


async def test_a_connection_is_used_again():
    async with Wire(ok()) as server, Client() as client:
        for _ in range(3):
            await asyncio.gather(client.get(server.url), client.get(server.url))
        assert (len(server.requests), server.connections) == (6, 2)
        await client.handler.close()
        await until(lambda: server.open == 0)


@pytest.mark.parametrize(
    ("first", "idle", "second"),
    [(600, 0, 0.3), (0.3, 0, 0.8), (0.3, 0.4, 0.3)],
    ids=["shorter", "longer", "after the first has run out"],
)
async def test_each_request_on_a_connection_has_its_own_timeout(first, idle, second):
    async with Wire(ok()) as server, Client() as client, asyncio.timeout(30):
        await client.get(server.url, download_timeout=first)
        await asyncio.sleep(idle)
        server.steps, began = [], monotonic()
        error = await client.failure(server.url, download_timeout=second)
        assert monotonic() - began >= second
    assert (error.kind, server.connections) == ("timeout", 1)


@pytest.mark.parametrize("is_handed_over", [False, True], ids=["as it is", "in a TLS handshake"])
async def test_no_timer_keeps_a_closed_connection_in_memory(is_handed_over):
    async with Wire(ok()) as server:
        _, connection = await asyncio.get_running_loop().create_connection(
            lambda: Connection(""), "127.0.0.1", server.port
        )
        await connection.exchange(b"GET / HTTP/1.1\r\n\r\n", Reply("GET", 100), 600)
        if is_handed_over:
            connection.transport.set_protocol(asyncio.Protocol())
        connection.close()
        await until(lambda: server.open == 0)
        reference = weakref.ref(connection)
        del connection, _
        gc.collect()
        assert reference() is None


@pytest.mark.parametrize("steps", [[ok(), CLOSE], [ok(), 0.01, b"junk"]], ids=["closed", "junk"])
async def test_a_connection_spoilt_while_idle_is_not_used(steps):
    async with Wire(*steps) as server, Client() as client:
        for _ in range(2):
            assert (await client.get(server.url)).body == b"hello"
            await until(lambda: server.open == 0)
            await asyncio.sleep(0.02)
    assert server.connections == 2


@pytest.mark.parametrize("steps", [[CLOSE], [ok(status=b"408 Timeout")], [b"the rest of a body"]])
async def test_a_connection_given_up_under_a_request_is_stale_and_nothing_is_repeated(steps):
    async with Wire(ok()) as server, Client() as client:
        await asyncio.gather(client.get(server.url), client.get(server.url))
        server.steps = steps
        error = await client.failure(server.url)
        assert (error.kind, error.stale, len(server.requests)) == ("protocol", True, 3)
        server.steps = [CLOSE]
        error = await client.failure(server.url)
        assert (error.kind, error.stale, error.connected, server.connections) == ("protocol", False, True, 3)


async def test_a_closed_port_is_refused(refusing_port):
    async with Client() as client:
        error = await client.failure(f"http://127.0.0.1:{refusing_port}/")
    assert (error.kind, error.connected) == ("refused", False)
    assert error.detail == f"cannot connect to 127.0.0.1 on port {refusing_port}: connection refused"


async def test_a_silent_port_is_a_timeout():
    with silent_port("127.0.0.1") as port:
        async with Client() as client:
            error = await client.failure(f"http://127.0.0.1:{port}/", download_timeout=0.2)
    assert (error.kind, error.connected) == ("timeout", False)


async def test_ipv6_by_address_and_by_name(dns):
    dns.names["six.test"] = "::1"
    async with Wire(ok(), host="::1") as server, Client(dns) as client:
        await client.get(server.url)
        await client.get(f"http://six.test:{server.port}/")
        await client.get(f"http://localhost:{server.port}/")
    assert b"Host: [::1]:%d\r\n" % server.port in server.requests[0]
    assert len(server.requests) == 3


async def test_addresses_that_refuse_or_stay_silent_are_passed_over(dns, monkeypatch):
    monkeypatch.setattr("crawlerproj.net.tcp.ATTEMPT_SECONDS", 0.1)
    dns.names["a_b.test"] = ["127.0.0.71", "127.0.0.72", "127.0.0.73"]
    async with Wire(ok(), host="127.0.0.73") as server, Client(dns) as client:
        with silent_port("127.0.0.72", server.port):
            assert (await client.get(f"http://a_b.test:{server.port}/")).status == 200
        assert (await client.network.addresses("a_b.test"))[0] == "127.0.0.73"


async def test_idle_connections_are_bounded_and_the_oldest_goes_first(monkeypatch):
    monkeypatch.setattr("crawlerproj.net.pool.MAX_IDLE", 5)
    monkeypatch.setattr("crawlerproj.net.pool.YOUNG_SECONDS", 0)
    async with Wire(ok()) as server, Client() as client:
        for n in [*range(30), 29, 28]:
            await client.get(f"http://h{n}.localhost:{server.port}/")
        assert server.connections == 30
        await until(lambda: server.open <= 6)


async def test_hosts_that_take_turns_keep_most_connections_when_not_all_fit(monkeypatch):
    monkeypatch.setattr("crawlerproj.net.pool.MAX_IDLE", 8)
    monkeypatch.setattr("crawlerproj.net.pool.YOUNG_SECONDS", 30)
    async with Wire(ok()) as server, Client() as client:
        for n in [*range(10)] * 5:
            await client.get(f"http://h{n}.localhost:{server.port}/")
        assert server.connections <= 20


async def test_a_connection_idle_for_long_is_not_used(monkeypatch):
    monkeypatch.setattr("crawlerproj.net.pool.IDLE_SECONDS", 0)
    async with Wire(ok()) as server, Client() as client:
        await client.get(server.url)
        await client.get(server.url)
    assert server.connections == 2


async def test_requests_beyond_the_limit_on_files_wait_their_turn():
    with open_files_limit(100):
        client = Client()
    peak = 0

    async def count(reader, writer):
        nonlocal peak
        peak = max(peak, len(server.requests) - len(done))

    async def get(n):
        done.append((await client.get(f"http://h{n}.localhost:{server.port}/")).status)

    done = []
    async with Wire(count, 0.02, ok()) as server, client:
        await asyncio.gather(*map(get, range(200)))
        await until(lambda: server.open <= 50)
    assert done == [200] * 200
    assert 1 < peak <= 50


@pytest.mark.parametrize("host", ["127.0.0.1", "a.test"])
async def test_a_shortage_of_files_is_waited_out_and_not_counted_as_the_hosts_time(dns, host):
    dns.names["a.test"] = "127.0.0.1"
    async with Wire(ok()) as server, Client(dns) as client:
        with no_file_free():
            download = asyncio.create_task(client.get(f"http://{host}:{server.port}/", download_timeout=0.5))
            await asyncio.sleep(0.6)
            assert not download.done()
        assert (await download).status == 200


async def test_a_lasting_shortage_stops_the_run(monkeypatch, refusing_port):
    monkeypatch.setattr("crawlerproj.net.http_client.SHORTAGE_SECONDS", 0.05)
    async with Client() as client:
        with pytest.raises(FatalError, match="too many open files; lower CONCURRENT_REQUESTS"), no_file_free():
            await client.get(f"http://127.0.0.1:{refusing_port}/")
