"""What the handler sends, and what it makes of a server's reply."""

import asyncio
import socket
import struct

import pytest
from scrapy.http import HtmlResponse, Response, TextResponse

from crawlerproj.errors import InputError
from tests.net.framings import BODY, CHUNKED, FLAWED, GZIP, OK, SOUND, zstd
from tests.net.wire import CLOSE, Client, Wire, ok, until


async def endless(reader, writer):
    while True:
        writer.write(bytes(65536))
        await writer.drain()
        await asyncio.sleep(0)


async def drip(reader, writer):
    while True:
        writer.write(b"x")
        await writer.drain()
        await asyncio.sleep(0.02)


async def reset(reader, writer):
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


async def test_the_url_is_sent_as_it_is_written():
    targets = ["AC%252FDC", "a;", "?o=2&o=1", "a?", "/x//y", "%e2%99%A5?c=%A4", "a|b^[c]?{d}`", "%_%"]
    async with Wire(ok()) as server, Client() as client:
        for target in targets:
            assert (await client.get(server.url + target)).url == server.url + target
        await client.get(server.url.replace("//", "//user:secret@") + "a#part")
    assert [request.split()[1].decode() for request in server.requests] == [f"/{t}" for t in [*targets, "a"]]
    assert b"secret" not in server.requests[-1]


async def test_method_headers_and_body_are_sent():
    async with Wire(ok()) as server, Client() as client:
        await client.get(server.url, "POST", {"x-a": ["1", "2"], "Content-Length": "99"}, b"data")
        await client.get(server.url, headers={"Range": "bytes=0-9"})
    assert server.requests[0] == (
        b"POST / HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nX-A: 1\r\nX-A: 2\r\n"
        b"Accept-Encoding: gzip, deflate, br, zstd\r\nContent-Length: 4\r\n\r\ndata" % server.port
    )
    assert b"Accept-Encoding: identity\r\n" in server.requests[1]


async def test_what_would_split_a_request_is_not_sent():
    async with Wire(ok()) as server, Client() as client:
        assert (await client.failure(server.url, headers={"A": "b\r\nC: d"})).kind == "protocol"
        assert (await client.failure(server.url + "a b")).kind == "invalid_url"
        assert (await client.failure("ftp://127.0.0.1/")).kind == "invalid_url"
    assert server.connections == 0


async def test_the_response_has_the_class_of_its_content_type():
    classes = {
        b"Text/HTML; charset=utf-8": HtmlResponse,
        b"application/xhtml+xml": HtmlResponse,
        b"text/css": TextResponse,
        b"application/rss+xml": TextResponse,
        b"image/png": Response,
    }
    async with Wire() as server, Client() as client:
        for content_type, cls in classes.items():
            server.steps = [ok(GZIP, b"content-type: " + content_type, b"Content-Encoding: gzip")]
            response = await client.get(server.url)
            assert (type(response), response.body, response.headers["CONTENT-TYPE"]) == (cls, BODY, content_type)
            assert "Content-Encoding" not in response.headers


async def test_a_redirect_is_returned_and_not_followed():
    async with Wire(ok(b"", b"Location: /b", status=b"301 Moved")) as server, Client() as client:
        response = await client.get(server.url)
    assert (response.status, response.headers["Location"], len(server.requests)) == (301, b"/b", 1)


async def test_latency_runs_from_sending_to_the_head():
    async with Wire(0.1, OK + b"\r\n", 0.4, BODY, CLOSE) as server, Client() as client:
        started = asyncio.get_running_loop().time()
        response = await client.get(server.url)
        assert 0.09 < response.meta["download_latency"] < asyncio.get_running_loop().time() - started - 0.1


async def test_on_send_runs_once_connected_and_can_hold_the_request_back():
    def refuse():
        raise LookupError

    async with Wire(ok()) as server, Client() as client:
        with pytest.raises(LookupError):
            await client.get(server.url + "held", on_send=refuse)
        await until(lambda: server.connections == 1)
        calls = []
        await client.get(server.url + "sent", on_send=lambda: calls.append(len(server.requests)))
    assert calls == [0]
    assert [request.split()[1] for request in server.requests] == [b"/sent"]


@pytest.mark.parametrize("ending", [[CLOSE], []], ids=["closed", "kept open"])
async def test_gzip_sent_with_its_plain_length_is_used(ending):
    async with Wire(FLAWED["gzip with the plain length"][0], *ending) as server, Client() as client:
        response = await client.get(server.url, download_timeout=600)
    assert response.body == BODY
    assert response.meta["download_warning"].startswith(f"Content-Length is 240, but {len(GZIP)} bytes came")


async def test_compressed_frames_that_keep_coming_are_all_read(monkeypatch):
    monkeypatch.setattr("crawlerproj.net.response_parser.STREAM_END_SECONDS", 0.4)
    steps = [OK + b"Content-Encoding: zstd\r\n\r\n", *[zstd.compress(b"a"), 0.02] * 30, CLOSE]
    async with Wire(*steps) as server, Client() as client:
        assert (await client.get(server.url)).body == b"a" * 30


async def test_a_reset_within_the_body_keeps_what_came():
    async with Wire(OK + b"\r\n" + BODY, 0.1, reset) as server, Client() as client:
        response = await client.get(server.url)
    assert response.body == BODY
    assert "reset" in response.meta["download_warning"]


async def test_an_endless_body_is_too_large():
    async with Wire(OK + b"\r\n", endless) as server, Client(DOWNLOAD_MAXSIZE=100_000) as client:
        error = await client.failure(server.url)
        assert (error.kind, error.status) == ("too_large", 200)
        assert "larger than 7 bytes" in (await client.failure(server.url, download_maxsize=7)).detail
        await until(lambda: server.open == 0)


@pytest.mark.parametrize(("steps", "status"), [([], None), ([OK, drip], None), ([OK + b"\r\n", drip], 200)])
async def test_the_timeout_is_for_the_whole_response(steps, status):
    async with Wire(*steps) as server, Client() as client:
        error = await client.failure(server.url, download_timeout=0.3)
        assert (error.kind, error.status, error.connected) == ("timeout", status, True)
        await until(lambda: server.open == 0)


async def test_body_limit_sees_the_head_and_hangs_up_on_a_long_body():
    heads = []
    async with Wire(OK + b"Content-Type: image/png\r\n\r\n", endless) as server, Client(DOWNLOAD_MAXSIZE=5) as client:
        response = await client.get(server.url, body_limit=lambda *head: heads.append(head) or 100_000)
        await until(lambda: server.open == 0)
    assert (heads, len(response.body), response.flags) == ([(200, "image/png")], 100_000, ["partial"])


async def test_a_short_rest_is_drained_to_keep_the_connection(monkeypatch):
    monkeypatch.setattr("crawlerproj.net.response_parser.DRAIN_SECONDS", 10)
    async with Wire(ok(BODY)[:-100], 0.02, BODY[-100:]) as server, Client() as client:
        for _ in range(2):
            response = await client.get(server.url, body_limit=lambda *head: 3)
            assert (response.body, response.flags) == (BODY[:3], ["partial"])
    assert server.connections == 1


@pytest.mark.parametrize("head", [OK + b"Content-Length: 50\r\n\r\n", CHUNKED])
async def test_an_unwanted_body_that_stalls_is_not_waited_for(head):
    async with Wire(head) as server, Client() as client:
        response = await client.get(server.url, body_limit=lambda *head: 0, download_timeout=600)
    assert (response.status, response.flags, response.meta.get("download_warning")) == (200, ["partial"], None)


async def test_a_fault_in_body_limit_is_not_taken_for_the_servers():
    async with Wire(SOUND["plain"]) as server, Client() as client:
        with pytest.raises(ZeroDivisionError):
            await client.get(server.url, body_limit=lambda *head: 1 // 0)


async def test_cancelling_closes_the_connection():
    async with Wire(OK) as server, Client() as client:
        download = asyncio.create_task(client.get(server.url))
        await until(lambda: server.requests)
        download.cancel()
        await until(lambda: server.open == 0)
        assert download.cancelled()


async def test_a_server_may_answer_before_it_is_asked():
    class Eager(Wire):
        async def play(self, reader, writer):
            writer.write(ok())
            await reader.read()

    async with Eager() as server, Client() as client:
        assert (await client.get(server.url)).body == b"hello"


async def test_requests_leave_from_the_bind_address():
    async def tell_peer(reader, writer):
        writer.write(ok(writer.get_extra_info("peername")[0].encode()))

    async with Wire(tell_peer) as server, Client(DOWNLOAD_BIND_ADDRESS="127.0.0.9") as client:
        assert (await client.get(server.url)).body == b"127.0.0.9"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DNS_SERVERS", "ns.test"),
        ("DNS_SERVERS", "127.0.0.1:99999"),
        ("DOWNLOAD_BIND_ADDRESS", "eth0"),
        ("DOWNLOAD_TIMEOUT", "soon"),
        ("DOWNLOAD_MAXSIZE", "-1"),
        ("DOWNLOAD_VERIFY_CERTIFICATES", "maybe"),
        ("ALLOW_PRIVATE_ADDRESSES", "maybe"),
    ],
)
def test_a_wrong_setting_is_named(name, value):
    with pytest.raises(InputError, match=name):
        Client(**{name: value})
