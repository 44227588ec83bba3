"""Only loopback is ever connected to here. Other ranges are judged without a socket."""

import pytest

from crawlerproj.net.private_addresses import is_loopback, is_private
from tests.net.wire import Client, Wire, ok

PRIVATE = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.9.9.9 169.254.0.1 172.16.0.0 172.31.255.255 192.0.0.1
    192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 [::1] fc00::1 fd12::1 fe80::1 fe80::1%eth0 fec0::1
    ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:c0a8:101::1 2001::1
"""
PUBLIC = """
    9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 2600::1
    ::ffff:11.0.0.0 64:ff9b::11.0.0.0 2002:b00::1
"""


def test_which_addresses_are_private():
    assert [address for address in PRIVATE.split() if not is_private(address)] == []
    assert [address for address in PUBLIC.split() if is_private(address)] == []


def test_which_addresses_are_loopback():
    assert all(map(is_loopback, ["127.0.0.1", "127.9.9.9", "::1", "[::1]", "::ffff:127.0.0.1", "0.0.0.0"]))
    assert not any(map(is_loopback, ["10.0.0.1", "128.0.0.1", "fe80::1", "64:ff9b::127.0.0.1"]))


@pytest.mark.parametrize("setting", [None, False, "0"])
async def test_no_spelling_of_loopback_gets_through(dns, setting):
    dns.names |= {"a.test": "127.0.0.1", "mapped.test": "::ffff:127.0.0.1"}
    hosts = [
        "127.0.0.1",
        "2130706433",
        "0x7f.1",
        "0177.0.0.1",
        "[::ffff:7f00:1]",
        "LocalHost.",
        "a.test",
        "mapped.test",
    ]
    async with Wire(ok()) as server, Client(dns, ALLOW_PRIVATE_ADDRESSES=setting) as client:
        for host in hosts:
            error = await client.failure(f"http://{host}:{server.port}/")
            assert (error.kind, "ALLOW_PRIVATE_ADDRESSES" in error.detail) == ("private_address", True)
        assert server.connections == 0
        assert await client.network.addresses("a.test") == ["127.0.0.1"]

        client.network.connector.allow_private = True
        for host in hosts:
            assert (await client.get(f"http://{host}:{server.port}/")).status == 200


async def test_a_kept_connection_does_not_outlast_the_permission():
    async with Wire(ok()) as server, Client() as client:
        await client.get(server.url)
        client.network.connector.allow_private = False
        assert (await client.failure(server.url)).kind == "private_address"


async def test_a_name_is_judged_by_each_answer_that_is_used(dns, monkeypatch):
    # One loopback address plays the public internet.
    monkeypatch.setattr("crawlerproj.net.connector.is_private", lambda address: address != "127.0.0.81")
    dns.ttl = 0
    async with (
        Wire(ok(b"", b"Connection: close"), host="127.0.0.81") as public,
        Wire(ok()) as private,
        Client(dns, ALLOW_PRIVATE_ADDRESSES=False, DNSCACHE_ENABLED=False) as client,
    ):
        dns.names["a.test"] = ["127.0.0.1", "127.0.0.81"]
        assert (await client.get(f"http://a.test:{public.port}/")).status == 200
        assert (await client.failure(f"http://a.test:{private.port}/")).kind == "refused"
        dns.names["a.test"] = "127.0.0.1"
        assert (await client.failure(f"http://a.test:{private.port}/")).kind == "private_address"
    assert private.connections == 0
