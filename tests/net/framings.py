"""Responses as real servers get them wrong, each followed by the end of the connection."""

import gzip
import sys
import zlib

import brotli

from tests.net.wire import ok

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BODY = b"<p>hello</p>" * 20
GZIP = gzip.compress(BODY, mtime=0)
OK = b"HTTP/1.1 200 OK\r\n"
LENGTH = b"Content-Length: 240\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
NAMED_GZIP = GZIP[:3] + b"\x1c" + GZIP[4:10] + b"\x02\x00ab" + b"name\0" + b"comment\0" + GZIP[10:]


def coded(coding, data):
    return ok(data, b"Content-Encoding: " + coding)


#: Each gives BODY, with no warning.
SOUND = {
    "plain": ok(BODY),
    "bare LF": b"HTTP/1.1 200 OK\nContent-Length: 240\n\n" + BODY,
    "mixed line ends": b"HTTP/1.1 200 OK\nContent-Length: 240\n\r\n" + BODY,
    "no reason": ok(BODY, status=b"200"),
    "reason glued on": ok(BODY, status=b"200OK"),
    "reason in Latin-1": ok(BODY, status=b"200 Tr\xe8s bien"),
    "no status": b"HTTP/1.1\r\n\r\n" + BODY,
    "lower case": b"http/1.1 200 ok\r\ncontent-length: 240\r\n\r\n" + BODY,
    "blank line first": b"\r\n" + ok(BODY),
    "byte order mark first": b"\xef\xbb\xbf" + ok(BODY),
    "interim replies": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: <a>\r\n\r\n" + ok(BODY),
    "long header": ok(BODY, b"X-Policy: " + b"x" * 100_000),
    "many headers": ok(BODY, *[b"X-Again: %d" % n for n in range(1000)]),
    "folded header": ok(BODY, b"X-Fold: a", b"\tb: c"),
    "lines that are no header": ok(BODY, b"no colon", b"Bad Name: x", b": no name", b"N\xe4me: x"),
    "header not in UTF-8": ok(BODY, b"X-Bytes: \xff\xfe\x01"),
    "space before the colon": OK + b"Content-Length : 240\r\n\r\n" + BODY,
    "length twice": ok(BODY, LENGTH.strip()),
    "length as a list": OK + b"Content-Length: 240, 240\r\n\r\n" + BODY,
    "ended by closing": OK + b"\r\n" + BODY,
    "HTTP/1.0": b"HTTP/1.0 200 OK\r\n\r\n" + BODY,
    "HTTP/1.0 knows no chunks": b"HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + BODY,
    "line break after the body": ok(BODY) + b"\r\n",
    "chunks": CHUNKED + b"A\r\n%s\r\n0e6\r\n%s\r\n0\r\n\r\n" % (BODY[:10], BODY[10:]),
    "chunks with bare LF": CHUNKED + b"f0\n%s\n0\n\n" % BODY,
    "chunks with extras": CHUNKED + b"f0 ;a=b\r\n%s\r\n0  \r\nX-Trailer: 1\r\n\r\n" % BODY,
    "chunks beat a length": OK + b"Content-Length: 3\r\n" + CHUNKED[len(OK) :] + b"f0\r\n%s\r\n0\r\n\r\n" % BODY,
    "gzip": coded(b"gzip", GZIP),
    "x-gzip": coded(b"X-GZip", GZIP),
    "gzip with a name": coded(b"gzip", NAMED_GZIP),
    "gzip with a bad checksum": coded(b"gzip", GZIP[:-8] + bytes(8)),
    "gzip with no checksum": coded(b"gzip", GZIP[:-8]),
    "gzip and then junk": coded(b"gzip", GZIP + b"<!-- served in 3 ms -->"),
    "deflate": coded(b"deflate", zlib.compress(BODY)),
    "raw deflate": coded(b"deflate", zlib.compress(BODY, wbits=-15)),
    "brotli": coded(b"br", brotli.compress(BODY)),
    "brotli and then junk": coded(b"br", brotli.compress(BODY) + b"\n<!-- served in 3 ms -->"),
    "zstd": coded(b"zstd", zstd.compress(BODY)),
    "zstd frames": coded(b"zstd", zstd.compress(BODY[:9]) + zstd.compress(BODY[9:])),
    "stacked codings": coded(b"gzip, br", brotli.compress(GZIP)),
    "stacked in two headers": ok(gzip.compress(GZIP), b"Content-Encoding: gzip", b"Content-Encoding: gzip"),
    "a charset as the coding": coded(b"UTF-8", BODY),
}

#: Each gives BODY, with a warning that holds these words.
FLAWED = {
    "junk length": (OK + b"Content-Length: lots\r\n\r\n" + BODY, "not a length"),
    "negative length": (OK + b"Content-Length: -1\r\n\r\n" + BODY, "not a length"),
    "endless length": (OK + b"Content-Length: " + b"9" * 5000 + b"\r\n\r\n" + BODY, "not a length"),
    "gzip with the plain length": (OK + LENGTH + b"Content-Encoding: gzip\r\n\r\n" + GZIP, "whole compressed stream"),
    "gzip cut short": (coded(b"gzip", GZIP[:10] + b"\x00\xf0\x00\x0f\xff" + BODY), "cut short"),
}

#: A script's fetch() fails on these or reads less. Each gives BODY here, with no warning or one that holds the words.
SALVAGED = {
    "body cut short": (OK + b"Content-Length: 1000\r\n\r\n" + BODY, "Content-Length is 1,000, but 240 bytes came"),
    "no last chunk": (CHUNKED + b"f0\r\n%s\r\n" % BODY, "no last chunk"),
    "chunk cut short": (CHUNKED + b"fff\r\n%s" % BODY, "no last chunk"),
    "bad chunk size": (CHUNKED + b"f0\r\n%s\r\noops\r\n" % BODY, "bad chunk size"),
    "no line break after a chunk": (CHUNKED + b"f0\r\n%s0\r\n\r\n" % BODY, None),
    "no blank line after the last chunk": (CHUNKED + b"f0\r\n%s\r\n0\r\n" % BODY, None),
    "gzip members": (coded(b"gzip", gzip.compress(BODY[:9]) + gzip.compress(BODY[9:])), None),
}

#: Each is an error of this kind, with this status.
REFUSED = {
    "nothing": (b"", "protocol", None),
    "another protocol": (b"SSH-2.0-OpenSSH_9.2\r\n", "protocol", None),
    "a page with no head": (BODY, "protocol", None),
    "only an interim reply": (b"HTTP/1.1 100 Continue\r\n\r\n", "protocol", None),
    "lengths that disagree": (ok(BODY, b"Content-Length: 5"), "protocol", 200),
    "locations that disagree": (ok(b"", b"Location: /a", b"Location: /b", status=b"302 Found"), "protocol", 302),
    "not chunked after all": (CHUNKED + BODY + b"\n", "protocol", 200),
    "not gzip after all": (coded(b"gzip", BODY), "protocol", 200),
    "corrupt gzip": (coded(b"gzip", GZIP[:10] + b"\xff" * 30), "protocol", 200),
    "corrupt brotli": (coded(b"br", b"\x11" + BODY), "protocol", 200),
    "corrupt zstd": (coded(b"zstd", BODY), "protocol", 200),
    "huge head": (ok(BODY, b"X-Policy: " + b"x" * 400_000), "too_large", None),
}
