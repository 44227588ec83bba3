"""What any response tells a record, whatever its body holds."""

from http import HTTPStatus
from urllib.parse import quote_from_bytes

from scrapy import Request
from scrapy.http import Response
from xxhash import xxh3_128_hexdigest

from crawlerproj.policy.false_alarms import bot_wall
from crawlerproj.policy.robots import RobotsRules
from crawlerproj.records import Record, joined_warnings
from crawlerproj.urls import origin_of
from crawlerproj.worker.visit import Visit

REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
_UNESCAPED = b"\t" + bytes(range(0x20, 0x7F))
_PHRASES = {status.value: f" {status.phrase}" for status in HTTPStatus}


def status_text(status: int) -> str:
    return f"{status}{_PHRASES.get(status, '')}"


def header_text(value: bytes) -> str:
    """Decode a header as browsers do a URL in one: as UTF-8 if it is that."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


def header_values(response: Response, name: bytes) -> list[bytes]:
    """`name` is in title case. Headers.getlist() would make it so again, and raise an error if it is absent."""
    values: list[bytes] = dict.get(response.headers, name, [])
    return values


def location_of(response: Response) -> str | None:
    """Return the first Location header of a redirect, with its raw bytes escaped as browsers escape them."""
    values = header_values(response, b"Location") if response.status in REDIRECT_STATUSES else None
    return quote_from_bytes(values[0].strip(), safe=_UNESCAPED) or None if values else None


def content_type_of(response: Response) -> str | None:
    values = header_values(response, b"Content-Type")
    return b", ".join(values).decode("latin-1") if values else None


def response_record(visit: Visit, request: Request, response: Response, *, check: bool) -> Record:
    status, meta = response.status, request.meta
    record = visit.record(status, check=check)
    if status >= 400:
        record["error"], record["error_detail"] = "http", status_text(status)
    record["content_type"] = content_type_of(response)
    record.setdefault("size", len(response.body))
    if status == 206 or "partial" in response.flags:
        record["size"] = full_size(response) or record["size"]
    record["elapsed_ms"] = round(meta.get("download_latency", 0) * 1000)
    if warning := meta.get("download_warning"):
        record["warning"] = joined_warnings(warning, record.get("warning"))
    if "dataloss" in response.flags:
        record["truncated"] = True
    if check and (sign := bot_wall(status, response.headers, response.body) or _same_refusal(visit, status)):
        record["bot_wall"] = sign
    if status < 300:
        _add_validators(record, response)
    visit.compare(record)
    return record


def digest_of(body: bytes) -> str:
    return xxh3_128_hexdigest(body)


def _add_validators(record: Record, response: Response) -> None:
    if etag := header_values(response, b"Etag"):
        record["etag"] = etag[-1].decode("latin-1")
    if modified := header_values(response, b"Last-Modified"):
        record["last_modified"] = modified[-1].decode("latin-1")
    if not ("digest" in record or "truncated" in record or "partial" in response.flags or response.status == 206):
        record["digest"] = digest_of(response.body)


def _same_refusal(visit: Visit, status: int) -> str | None:
    rules = visit.notes.parsed(origin_of(visit.entry.url), RobotsRules.unpack) if status >= 400 else None
    return "its robots.txt gets the same answer" if rules and rules.refusal == status else None


def full_size(response: Response) -> int | None:
    """Return the size that the server states for a body of which only a part was read."""
    name = b"Content-Range" if response.status == 206 else b"Content-Length"
    stated = (response.headers.get(name) or b"").rpartition(b"/")[2].strip()
    return int(stated) if stated.isdigit() and len(stated) < 19 else None
