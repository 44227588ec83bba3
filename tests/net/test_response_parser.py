"""Framing and codings, with no socket: the result must not depend on how the bytes are split."""

import gzip
import os
import random
import tracemalloc
import zlib

import brotli
import pytest

from crawlerproj.errors import UrlError
from crawlerproj.net.response_parser import Reply
from tests.net.framings import BODY, CHUNKED, FLAWED, GZIP, OK, REFUSED, SALVAGED, SOUND, coded, zstd
from tests.net.wire import ok

USABLE = {name: (data, None) for name, data in SOUND.items()} | FLAWED | SALVAGED
MIB = 1 << 20


def read(*pieces, method="GET", max_size=MIB, limit=None):
    reply = Reply(method, max_size, lambda status, content_type: limit)
    if not any(reply.receive(piece) for piece in pieces):
        reply.end()
    return reply


def failure(*pieces, **options):
    with pytest.raises(UrlError) as caught:
        read(*pieces, **options)
    return caught.value


def split(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def splits(data):
    yield [data]
    if len(data) > 2000:
        yield split(data, 997)
    else:
        yield split(data, 1)
        yield from ([data[:cut], data[cut:]] for cut in range(1, len(data)))


@pytest.mark.parametrize("name", USABLE)
def test_usable_response(name):
    data, words = USABLE[name]
    for pieces in splits(data):
        reply = read(*pieces)
        assert (reply.status, reply.body, reply.partial) == (200, BODY, False)
        assert words in reply.warning if words else reply.warning is None


@pytest.mark.parametrize("name", REFUSED)
def test_unusable_response(name):
    data, kind, status = REFUSED[name]
    for pieces in splits(data):
        error = failure(*pieces)
        assert (error.kind, error.status, error.connected) == (kind, status, True)


def test_fields_are_unfolded_and_kept_in_order():
    reply = read(ok(b"", b"set-cookie: a=1", b"X-Fold: a", b"\tb: c", b"SET-COOKIE:b=\xff ", b"junk", b" more junk"))
    assert reply.fields == {b"Content-Length": [b"0"], b"Set-Cookie": [b"a=1", b"b=\xff"], b"X-Fold": [b"a b: c"]}


@pytest.mark.parametrize(("method", "status"), [("HEAD", b"200"), ("GET", b"204"), ("GET", b"304")])
def test_some_responses_have_no_body_whatever_their_head_says(method, status):
    reply = Reply(method, 10)
    assert reply.receive(b"HTTP/1.1 %s\r\nContent-Length: 99\r\nContent-Encoding: gzip\r\n\r\n" % status)
    assert (reply.body, reply.warning, reply.reusable) == (b"", None, True)


@pytest.mark.parametrize(
    ("data", "reusable"),
    [
        (ok(), True),
        (ok() + b"\r\n", True),
        (ok() + b"junk", False),
        (ok(b"", b"Connection: Close"), False),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", False),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\nConnection: Keep-Alive\r\n\r\n", True),
        (SOUND["chunks with extras"], True),
        (SOUND["ended by closing"], False),
    ],
)
def test_whether_the_connection_can_be_used_again(data, reusable):
    assert read(data).reusable is reusable


def test_junk_after_the_body_is_left_out():
    reply = read(ok(BODY) + b"junk")
    assert reply.body == BODY
    assert "ignored" in reply.warning


def test_a_head_may_end_with_the_connection_but_not_within_a_line():
    assert read(b"HTTP/1.1 302 Found\r\nLocation: /a\r\n").fields == {b"Location": [b"/a"]}
    assert failure(b"HTTP/1.1 302 Found\r\nLocation: /a").kind == "protocol"


@pytest.mark.parametrize(
    "pieces",
    [
        [ok(b"", *[b"A: b"] * 2001)],
        [b"HTTP/1.1 100 Continue\r\n\r\n" * 1000] * 20,
        [b"\r\n" * 10_000] * 20,
        [CHUNKED, *[b"1;" + b"x" * 10_000 + b"\r\na\r\n"] * 400],
        [OK + b"Content-Encoding: deflate\r\n\r\n", *[b"\0\0\0\xff\xff" * 10_000] * 100],
    ],
    ids=["header lines", "interim replies", "blank lines", "chunk extensions", "empty deflate blocks"],
)
def test_endless_input_that_gives_no_body_is_too_large(pieces):
    assert failure(*pieces).kind == "too_large"


@pytest.mark.parametrize("name", ["plain", "chunks", "ended by closing", "gzip", "brotli", "zstd", "stacked codings"])
def test_limits_count_decoded_bytes_exactly(name):
    for pieces in ([SOUND[name]], split(SOUND[name], 1)):
        assert read(*pieces, max_size=240).body == BODY
        assert (failure(*pieces, max_size=239).kind, failure(*pieces, max_size=239).status) == ("too_large", 200)
        for limit in (0, 1, 239, 240, 241):
            reply = read(*pieces, max_size=10, limit=limit)
            assert (reply.body, reply.partial, reply.warning) == (BODY[:limit], limit < 240, None)


def test_a_declared_length_over_the_limit_fails_before_the_body():
    with pytest.raises(UrlError, match="DOWNLOAD_MAXSIZE"):
        Reply("GET", 10).receive(OK + b"Content-Length: 11\r\n\r\n")


def test_an_unwanted_body_is_not_decoded():
    assert read(coded(b"gzip", b"not gzip"), limit=0).status == 200


COMPRESSORS = {
    b"gzip": gzip.compress,
    b"deflate": zlib.compress,
    b"br": lambda data: brotli.compress(data, quality=3),
    b"zstd": zstd.compress,
    b"gzip, gzip": lambda data: gzip.compress(gzip.compress(data)),
}


@pytest.mark.parametrize("coding", COMPRESSORS)
def test_a_body_that_swells_is_stopped_while_it_is_decoded(coding):
    data = coded(coding, COMPRESSORS[coding](bytes(24 * MIB)))
    tracemalloc.start()
    try:
        assert failure(data).kind == "too_large"
        assert tracemalloc.get_traced_memory()[1] < 4 * MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("coding", COMPRESSORS)
def test_a_body_of_many_pieces_comes_out_whole(coding):
    body = random.Random(1).randbytes(300_000) + bytes(2 * MIB)
    data = coded(coding, COMPRESSORS[coding](body))
    for size in (1000, 65536, len(data)):
        reply = read(*split(data, size), max_size=4 * MIB)
        assert (reply.body == body, reply.warning) == (True, None)


def test_junk_after_a_long_brotli_stream_loses_nothing():
    body = random.Random(2).randbytes(5000) * 100
    assert read(*split(coded(b"br", brotli.compress(body, quality=3) + b"junk"), 1500)).body == body


def test_a_layer_between_two_codings_may_not_swell_either():
    assert failure(coded(b"gzip, gzip", gzip.compress(GZIP + bytes(8 * MIB)))).kind == "too_large"


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 9])] = rng.choice([b"", b"\n", b"\r", b":", b" ", b"0", rng.randbytes(1)])
    return bytes(data)


def test_damaged_responses_give_a_reply_or_a_url_error():
    rng = random.Random(7)
    samples = [data for data, _ in USABLE.values() if len(data) < 1000]
    kinds = set()
    for _ in range(int(os.environ.get("FUZZ_EXAMPLES", 5000))):
        data = mutate(rng.choice(samples), rng)
        try:
            reply = read(*split(data, rng.choice([3, 50, 1000])), max_size=300, limit=rng.choice([None, None, 0, 99]))
        except UrlError as error:
            kinds.add(error.kind)
        else:
            assert 200 <= reply.status <= 999
            assert len(reply.body) <= 300
    assert kinds == {"protocol", "too_large"}
