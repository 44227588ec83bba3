import asyncio
from base64 import b64encode

import pytest

from crawlerproj.errors import InputError
from tests.net.wire import CLOSE, Client, Wire, ok, until

AUTHORIZATION = b"Proxy-Authorization: Basic " + b64encode(b"user:s@cret")


def with_credentials(url):
    return url.replace("//", "//user:s%40cret@")


class Tunnel(Wire):
    """Joins each CONNECT to the same port on loopback, whatever its host."""

    async def play(self, reader, writer):
        self.requests.append(await reader.readuntil(b"\r\n\r\n"))
        port = int(self.requests[-1].split()[1].rpartition(b":")[2])
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"HTTP/1.0 200 Connection established\r\n\r\n")
        await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader, writer):
        try:
            while data := await reader.read(65536):
                writer.write(data)
        finally:
            writer.close()


async def test_http_goes_in_absolute_form_and_the_proxy_resolves_the_name(dns):
    async with Wire(ok()) as proxy, Client(dns, ALLOW_PRIVATE_ADDRESSES=False) as client:
        for host in ("a.test", "b.test:81"):
            await client.get(f"http://{host}/x?y", proxy=with_credentials(proxy.url))
    assert proxy.requests[1].startswith(b"GET http://b.test:81/x?y HTTP/1.1\r\nHost: b.test:81\r\n")
    assert AUTHORIZATION in proxy.requests[1]
    assert (proxy.connections, dns.queries) == (1, [])


@pytest.mark.parametrize("secure_proxy", [False, True])
async def test_https_goes_through_a_tunnel_and_each_side_gets_only_its_own_secret(authority, secure_proxy):
    async with (
        Wire(ok(), tls=authority.server_context("a.test")) as server,
        Tunnel(tls=authority.server_context("127.0.0.1") if secure_proxy else None) as proxy,
        Client() as client,
    ):
        options = {"proxy": with_credentials(proxy.url), "headers": {"Cookie": "a=1"}}
        for _ in range(2):
            assert (await client.get(f"https://a.test:{server.port}/x", **options)).body == b"hello"
        error = await client.failure(f"https://b.test:{server.port}/", **options)
    assert (error.kind, "proxy" in error.detail, proxy.connections) == ("tls", False, 2)
    assert proxy.requests[0].startswith(b"CONNECT a.test:%d HTTP/1.1\r\n" % server.port)
    assert (AUTHORIZATION in proxy.requests[0], b"Cookie" in proxy.requests[0]) == (True, False)
    assert server.requests[0].startswith(b"GET /x HTTP/1.1\r\n")
    assert (b"Proxy" in server.requests[0], b"Cookie" in server.requests[0]) == (False, True)


async def test_a_proxy_authorization_header_goes_to_a_proxy_only():
    headers = {"Proxy-Authorization": "Bearer token"}
    async with Wire(ok()) as server, Client() as client:
        await client.get(server.url, headers=headers)
        await client.get("http://a.test/", headers=headers, proxy=server.url)
    assert [b"token" in request for request in server.requests] == [False, True]


async def test_requests_through_one_proxy_run_in_parallel():
    async with Wire(lambda *_: until(lambda: len(proxy.requests) == 20), ok()) as proxy, Client() as client:
        responses = await asyncio.gather(*(client.get(f"http://h{n}.test/", proxy=proxy.url) for n in range(20)))
    assert {response.status for response in responses} == {200}


@pytest.mark.parametrize("url", ["http://a.test/", "https://a.test/"])
async def test_a_failing_proxy_is_named_without_its_credentials(dns, refusing_port, url):
    async with Wire(ok(b"no", status=b"407 Who")) as strict, Wire(CLOSE) as mute, Client(dns) as client:
        kinds = {
            f"http://127.0.0.1:{refusing_port}": "refused",
            "http://gone.test:3128": "dns_failed",
            strict.url[:-1]: "refused",
            mute.url[:-1]: "protocol",
        }
        for proxy, kind in kinds.items():
            error = await client.failure(url, proxy=with_credentials(proxy))
            assert (error.kind, error.status) == (kind, None)
            assert error.detail.startswith(f"the proxy {proxy} failed: ")
            assert "cret" not in error.detail


async def test_silence_through_a_proxy_is_blamed_on_neither_side():
    async with Wire() as proxy, Client() as client:
        error = await client.failure("http://a.test/", proxy=proxy.url, download_timeout=0.3)
    assert error.kind == "timeout"
    assert error.detail.endswith(f", through the proxy {proxy.url[:-1]}")


async def test_private_hosts_that_the_url_spells_out_are_refused_through_a_proxy():
    async with Wire(ok()) as proxy, Client(ALLOW_PRIVATE_ADDRESSES=False) as client:
        for host in ("127.0.0.2", "0x7f.2", "[::1]", "localhost", "a.localhost."):
            assert (await client.failure(f"http://{host}:{proxy.port}/", proxy=proxy.url)).kind == "private_address"
    assert proxy.connections == 0


async def test_the_environment_names_the_proxy_unless_meta_or_the_setting_says_otherwise(monkeypatch):
    async with Wire(ok(b"proxy")) as proxy, Wire(ok(b"direct")) as server:
        monkeypatch.setenv("http_proxy", f"127.0.0.1:{proxy.port}")
        async with Client() as client, Client(HTTPPROXY_ENABLED=False) as direct:
            assert (await client.get(server.url)).body == b"proxy"
            assert (await client.get(server.url, proxy=None)).body == b"direct"
            assert (await direct.get(server.url)).body == b"direct"


@pytest.mark.parametrize(
    ("no_proxy", "url", "exempt"),
    [
        ("", "https://a.test/", False),
        ("*", "https://a.test/", True),
        ("x.test, A.test", "https://www.a.test/", True),
        (".a.test", "https://a.test/", True),
        ("*.a.test", "https://b.a.test/", True),
        ("a.test", "https://ba.test/", False),
        ("a.test:8443", "https://a.test:8443/", True),
        ("a.test:8443", "https://a.test/", False),
        ("127.0.0.0/8", "https://127.1.2.3/", True),
        ("127.0.0.1,::1", "https://[::1]/", True),
        ("0.1", "https://127.0.0.1/", False),
        ("", "http://a.test/", True),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, url, exempt):
    monkeypatch.setenv("HTTPS_PROXY", "http://user:secret@proxy.test:3128/")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert repr(Client().network.proxy_for(url)) == ("None" if exempt else "http://proxy.test:3128")


def test_a_proxy_of_another_kind_is_an_input_error(monkeypatch):
    monkeypatch.setenv("https_proxy", "socks5://user:secret@proxy.test:1080")
    with pytest.raises(InputError, match="https_proxy") as caught:
        Client()
    assert "secret" not in str(caught.value)
