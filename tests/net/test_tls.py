import asyncio

import pytest

from tests.net.wire import Client, Wire, ok, until
from tests.support.tls import untrusted_context


async def test_a_good_certificate_is_accepted_and_the_connection_kept(authority):
    context = authority.server_context("a.localhost", "127.0.0.1")
    names = []
    context.sni_callback = lambda socket, name, context: names.append(name)
    async with Wire(ok(bytes(500_000)), tls=context) as server, Client() as client:
        for url in (server.url, server.url, f"https://a.localhost.:{server.port}/"):
            assert (await client.get(url)).body == bytes(500_000)
    assert names == [None, "a.localhost"]


async def test_bad_certificates_are_refused_and_nothing_is_sent(authority):
    contexts = {
        "has expired": authority.server_context("a.localhost", expired=True),
        "not valid for 'a.localhost'": authority.server_context("b.localhost"),
        "unable to get local issuer": untrusted_context("a.localhost"),
    }
    async with Client() as client:
        for words, context in contexts.items():
            async with Wire(ok(), tls=context) as server:
                error = await client.failure(f"https://a.localhost:{server.port}/")
            assert (error.kind, error.connected, server.requests) == ("tls", False, [])
            assert words in error.detail


async def test_verifying_can_be_turned_off():
    async with Wire(ok(), tls=untrusted_context("b.test")) as server, Client(DOWNLOAD_VERIFY_CERTIFICATES=0) as client:
        assert (await client.get(server.url)).status == 200


async def test_a_wildcard_covers_one_label_with_an_underscore(authority):
    async with Wire(ok(), tls=authority.server_context("*.blog.localhost")) as server, Client() as client:
        assert (await client.get(f"https://a_b.blog.localhost:{server.port}/")).status == 200
        for host in ("a_b.other.localhost", "a_b.c.blog.localhost"):
            assert (await client.failure(f"https://{host}:{server.port}/")).kind == "tls"
        async with Wire(ok(), tls=untrusted_context("*.blog.localhost")) as untrusted:
            assert (await client.failure(f"https://a_b.blog.localhost:{untrusted.port}/")).kind == "tls"
    assert len(server.requests) == 1


@pytest.mark.parametrize(("wait", "reply"), [(True, ok()), (False, ok()), (True, b""), (False, b"")])
async def test_a_port_that_does_not_speak_tls(wait, reply):
    class Plain(Wire):
        async def play(self, reader, writer):
            if wait:
                await reader.read(1)
            writer.write(reply)

    async with Plain() as server, Client(DOWNLOAD_VERIFY_CERTIFICATES=0) as client:
        error = await client.failure(f"https://127.0.0.1:{server.port}/")
    assert (error.kind, error.connected) == ("tls", False)


async def test_a_handshake_that_stalls_times_out_or_can_be_cancelled():
    async with Wire() as server, Client(DOWNLOAD_VERIFY_CERTIFICATES=0) as client:
        url = f"https://127.0.0.1:{server.port}/"
        error = await client.failure(url, download_timeout=0.2)
        assert (error.kind, error.connected) == ("timeout", False)
        download = asyncio.create_task(client.get(url))
        await until(lambda: server.connections == 2)
        download.cancel()
        await until(lambda: server.open == 0)
