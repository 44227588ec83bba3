import pytest

from crawlerproj.extract.mime import charset_of, essence, sniff

HTML = b" \n<!doctype html><p>"
PNG = b"\x89PNG\r\n\x1a\n\0\0"


@pytest.mark.parametrize(
    ("header", "kind", "charset"),
    [
        (None, "", None),
        ("html", "", None),
        ("text/html charset=gbk", "", None),
        (" Text/HTML ; CharSet=GBK ;charset=big5", "text/html", "GBK"),
        ('text/html;x=",;charset=no";charset="g\\bk"x', "text/html", "gbk"),
        ("text/html;charset =gbk", "text/html", None),
        ("text/plain;charset=gbk, text/html", "text/html", None),
        ("text/html;charset=gbk, text/html", "text/html", "gbk"),
        ("text/html, */*, nonsense, ", "text/html", None),
    ],
)
def test_header(header, kind, charset):
    assert (essence(header), charset_of(header)) == (kind, charset)


@pytest.mark.parametrize(
    ("header", "body", "kind"),
    [
        (None, HTML, "text/html"),
        ("*/*", b"<A href=x>", "text/html"),
        ("application/unknown", b"<!-- x -->", "text/html"),
        (None, b" <html", "text/plain"),
        ("text/html", b"<rss><a href=x>", "text/html"),
        (None, b"<article>", "text/plain"),
        (None, b"<?xml version", "text/xml"),
        (None, PNG, "image/png"),
        (None, b"\0\0\0\x18ftypisom\0\0\0\0isommp41", "application/octet-stream"),
        (None, b"\x1f\x8b\x08", "application/octet-stream"),
        (None, b"\x01\x02", "application/octet-stream"),
        (None, b"", "text/plain"),
        ("text/html", PNG, "text/html"),
        ("text/plain", HTML, "text/plain"),
        ("text/plain", PNG, "image/png"),
        ("text/plain; charset=utf-8", PNG, "text/plain"),
        ("application/octet-stream", HTML, "application/octet-stream"),
        ("image/jpeg", HTML, "image/jpeg"),
        ("image/svg+xml", PNG, "image/svg+xml"),
    ],
)
def test_sniff(header, body, kind):
    assert sniff(header, body) == kind


def test_nosniff():
    assert sniff(None, HTML, nosniff=True) == "text/plain"
    assert sniff("text/plain", PNG, nosniff=True) == "text/plain"
