import asyncio
import ssl
import subprocess

import pytest
import trustme

from tests.net.wire import Client, Wire, ok, until
from tests.support.cli import crawl
from tests.support.site import page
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


UNVERIFIED = {"DOWNLOAD_VERIFY_CERTIFICATES": False}
SMALL, LARGE = "group:dh_1024_160", "group:ffdhe2048"


def server_with(ciphers, folder, dh=LARGE, version=ssl.TLSVersion.TLSv1_2):
    """Return the context of a server that has one version, and prefers its own order of ciphers."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = version
    trustme.CA().issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA).configure_cert(context)
    command = ["openssl", "genpkey", "-genparam", "-algorithm", "DH", "-pkeyopt", dh, "-out", folder / "dh.pem"]
    subprocess.run(command, check=True, capture_output=True)
    context.load_dh_params(folder / "dh.pem")
    return context


def has_dhe():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers("DEFAULT")
    return any(cipher["kea"] == "kx-dhe" for cipher in context.get_ciphers())


@pytest.mark.skipif(not has_dhe(), reason="this OpenSSL has no DHE ciphers")
def test_dhe_is_offered_only_to_a_server_that_has_nothing_else(serve, tmp_path):
    kinds = [("kDHE:kECDHE", SMALL), ("kDHE:kRSA", SMALL), ("kDHE", LARGE), ("kDHE", SMALL)]
    sites = [serve({"/": page()}, tls=server_with(ciphers, tmp_path, dh)) for ciphers, dh in kinds]
    records = crawl(" ".join(site.url() for site in sites), settings=UNVERIFIED).by_url
    assert [records[site.url()]["status"] for site in sites] == [200, 200, 200, None]
    assert "dh key too small" in records[sites[-1].url()]["error_detail"]


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
@pytest.mark.parametrize(
    ("settings", "reached"),
    [
        ({}, [False, True, True]),
        ({"DOWNLOAD_TLS_MIN_VERSION": "TLSv1.3"}, [False, False, True]),
        ({"DOWNLOAD_TLS_MIN_VERSION": "TLSv1.0", "DOWNLOAD_TLS_MAX_VERSION": "TLSv1.2"}, [True, True, False]),
        ({"DOWNLOADER_CLIENT_TLS_CIPHERS": "AES256-SHA"}, [False, False, True]),
    ],
)
def test_the_version_and_cipher_settings_hold(serve, tmp_path, settings, reached):
    versions = (ssl.TLSVersion.TLSv1, ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3)
    sites = [serve({"/": page()}, tls=server_with("kECDHE", tmp_path, version=version)) for version in versions]
    records = crawl(" ".join(site.url() for site in sites), settings=UNVERIFIED | settings).by_url
    assert [records[site.url()]["error"] for site in sites] == [None if ok else "tls" for ok in reached]
