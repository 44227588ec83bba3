"""From one exchange to its WARC records, and to its line in the index."""

import re
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from typing import Any, BinaryIO

import orjson
from surt import surt
from warcio.recordloader import ArcWarcRecord
from warcio.statusandheaders import StatusAndHeaders, StatusAndHeadersParser
from warcio.utils import Digester
from warcio.warcwriter import WARCWriter

from crawlerproj import __version__
from crawlerproj.extract.mime import essence
from crawlerproj.net.response_head import parse_head
from crawlerproj.net.transcript import Transcript
from crawlerproj.policy.secret_headers import is_ordinary
from crawlerproj.records import WarcPlace

VERSION = "WARC/1.1"
_PROFILES = "http://netpreserve.org/warc/1.1/revisit/"
#: These describe a request, and say nothing of who sends it.
_ABOUT_THE_REQUEST = (b"Host", b"Content-Type", b"Content-Length", b"Range", b"If-None-Match", b"If-Modified-Since")
_SESSION_FIELDS = (b"Set-Cookie", b"Set-Cookie2", b"Authentication-Info", b"Proxy-Authentication-Info")
_WELL_FORMED = re.compile(rb"HTTP/1\.[01] \d{3}( |$)").match
_FOLD = re.compile(rb"[\r\n]+[ \t]+")
_FIELD = re.compile(rb"([!-9;-~]+)[ \t]*:[ \t]*(.*)")


@dataclass(frozen=True)
class Capture:
    url: str
    #: In UTC.
    began: datetime
    transcript: Transcript
    #: Why the body is not whole, in the words of WARC-Truncated.
    truncated: str | None
    #: An earlier capture of the URL, whose body need not be stored again.
    original: WarcPlace | None


def write_info(out: BinaryIO, name: str) -> None:
    writer = WARCWriter(out, warc_version=VERSION)
    fields = {"software": f"crawlerproj {__version__}", "format": "WARC File Format 1.1"}
    writer.write_record(writer.create_warcinfo_record(name, fields))


def write_capture(out: BinaryIO, name: str, capture: Capture) -> tuple[WarcPlace, bytes]:
    """Write the request and then the response. Return the latter's place, and its line of CDXJ."""
    transcript, original = capture.transcript, capture.original
    status, _, fields = parse_head(transcript.head)
    date = capture.began.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    body = transcript.content.take()
    has_body = not (transcript.request.startswith(b"HEAD ") or status in (204, 304))
    head = _response_head(transcript.head, status, len(body) if has_body else None)
    digest, kind = _digest_of(body), "response"
    shared = {"WARC-Target-URI": capture.url, "WARC-Date": date}
    own = {"WARC-IP-Address": transcript.address, "WARC-Truncated": capture.truncated}
    place: WarcPlace = {"file": name, "offset": 0, "digest": digest, "date": date}
    if original and (status == 304 or (status == 200 and digest == original["digest"] and not capture.truncated)):
        kind, body, place["digest"], place["date"] = "revisit", b"", original["digest"], original["date"]
        own |= {"WARC-Refers-To-Target-URI": capture.url, "WARC-Refers-To-Date": original["date"]}
        own["WARC-Profile"] = _PROFILES + ("server-not-modified" if status == 304 else "identical-payload-digest")
        if status == 304:
            # pywb would replay this head, and so an empty page. Where there is none, it takes the original's.
            head, own["WARC-Truncated"] = b"", "length"
    response = _record(kind, shared | own | {"WARC-Payload-Digest": place["digest"]}, head + body)
    request_head, _, request_body = transcript.request.partition(b"\r\n\r\n")
    # A form may hold a password.
    shared |= {"WARC-Truncated": "unspecified"} if request_body else {}
    shared["WARC-Concurrent-To"] = response.rec_headers["WARC-Record-ID"]
    writer = WARCWriter(out, warc_version=VERSION)
    writer.write_record(_record("request", shared, _request_head(request_head)))
    place["offset"] = out.tell()
    writer.write_record(response)
    mime = (
        "warc/revisit" if kind == "revisit" else essence(b", ".join(fields.get(b"Content-Type", ())).decode("latin-1"))
    )
    about = {"mime": mime or "unk"} | ({"status": str(status)} if head else {})
    return place, _index_line(capture, place, out.tell() - place["offset"], about)


def end_of(index_line: bytes) -> int:
    """Return the offset at which the record of a line of CDXJ ends."""
    entry = orjson.loads(index_line.split(b" ", 2)[2])
    return int(entry["offset"]) + int(entry["length"])


def _index_line(capture: Capture, place: WarcPlace, length: int, about: dict[str, str]) -> bytes:
    try:
        key = surt(capture.url)
    except ValueError:
        key = capture.url
    entry = {"url": capture.url, **about, "digest": place["digest"].partition(":")[2], "length": str(length)}
    entry |= {"offset": str(place["offset"]), "filename": place["file"]}
    return f"{key.replace(' ', '%20')} {capture.began:%Y%m%d%H%M%S} ".encode() + orjson.dumps(entry) + b"\n"


def _record(kind: str, fields: dict[str, Any], block: bytes) -> Any:
    """warcio is given the block as bytes, since it would rewrite any HTTP header that is not ASCII."""
    fields = {"WARC-Type": kind, "WARC-Record-ID": StatusAndHeadersParser.make_warc_id()} | fields
    if kind == "request":
        fields["WARC-Payload-Digest"] = _digest_of(b"")
    headers = StatusAndHeaders("", [field for field in fields.items() if field[1]], protocol=VERSION)
    # Of a record that it knows for a revisit, it would write no block.
    return ArcWarcRecord("warc", "response", headers, BytesIO(block), None, WARCWriter.WARC_RECORDS[kind], len(block))


def _digest_of(payload: bytes) -> str:
    digester = Digester("sha1")
    digester.update(payload)
    return str(digester)


def _request_head(sent: bytes) -> bytes:
    first, fields = _split(sent)
    kept = [(name, value) for name, value in fields if name in _ABOUT_THE_REQUEST or is_ordinary(name)]
    return _joined(first, kept)


def _response_head(sent: bytes, status: int, length: int | None) -> bytes:
    """Make a head agree with the body as it is stored. As in Common Crawl, a field that no longer holds is renamed."""
    first, fields = _split(sent)
    kept, stated = [], None if length is None else b"%d" % length
    for name, value in fields:
        if stated and name.title() == b"Content-Length" and value == stated:
            kept.append((name, value))
            stated = b""
        elif stated is not None and name.title() in (b"Content-Length", b"Transfer-Encoding"):
            kept.append((b"X-Crawler-" + name, value))
        elif name.title() not in _SESSION_FIELDS:
            kept.append((name, value))
    if stated:
        kept.append((b"Content-Length", stated))
    return _joined(first if _WELL_FORMED(first) else b"HTTP/1.1 %d " % status, kept)


def _split(head: bytes) -> tuple[bytes, list[tuple[bytes, bytes]]]:
    first, *lines = _FOLD.sub(b" ", head).splitlines()
    return first, [(field[1], field[2]) for field in map(_FIELD.match, lines) if field]


def _joined(first: bytes, fields: list[tuple[bytes, bytes]]) -> bytes:
    return b"\r\n".join([first, *map(b": ".join, fields), b"", b""])
