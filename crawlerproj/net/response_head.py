"""The status line and header fields of a response, read as leniently as browsers read them."""

import re
from functools import lru_cache
from typing import NamedTuple

from crawlerproj.errors import UrlError

MAX_HEAD_BYTES = 256 * 1024
MAX_HEAD_LINES = 2000

Fields = dict[bytes, list[bytes]]

HEAD_END = re.compile(rb"\n\r?\n")
#: Browsers skip up to four stray bytes, such as a byte order mark, before the status line.
HEAD_START = re.compile(rb".{0,4}?HTTP", re.IGNORECASE | re.DOTALL)
_STATUS_LINE = re.compile(rb".{0,4}?HTTP(?:/(\d)(?:\.(\d))?)?\S*[ \t]*(\d*)", re.IGNORECASE | re.DOTALL)
_TOKEN = re.compile(rb"[-!#$%&'*+.^_`|~0-9A-Za-z]+")


class Head(NamedTuple):
    status: int
    #: Whether the server speaks HTTP/1.1 or later.
    modern: bool
    #: Names are in title case.
    fields: Fields


def parse_head(block: bytes) -> Head:
    """Read a head, given without the blank line that ends it. Lines that are no field are passed over."""
    first, *lines = block.splitlines() or [b""]
    status, modern = (200, True) if first == b"HTTP/1.1 200 OK" else _parse_status_line(first)
    if len(lines) > MAX_HEAD_LINES:
        raise UrlError("too_large", f"more than {MAX_HEAD_LINES:,} header lines", status=status, connected=True)
    fields: Fields = {}
    values: list[bytes] | None = None
    for line in lines:
        sent_name, colon, value = line.partition(b":")
        name = colon and (_short_name(sent_name) if len(sent_name) <= 64 else _field_name(sent_name))
        if name:
            values = fields.setdefault(name, [])
            values.append(value.strip(b" \t"))
        elif values and line.startswith((b" ", b"\t")):
            values[-1] = (values[-1] + b" " + line.strip(b" \t")).strip(b" ")
        else:
            values = None
    return Head(status, modern, fields)


def tokens(values: list[bytes]) -> list[bytes]:
    """Return the members of a comma-separated field, in lower case."""
    return [token.strip() for token in b",".join(values).lower().split(b",")]


def not_http(data: bytes) -> UrlError:
    return UrlError("protocol", f"the reply is not HTTP: it starts with {ascii(data[:40])[1:]}", connected=True)


def _parse_status_line(line: bytes) -> tuple[int, bool]:
    match = _STATUS_LINE.match(line)
    if match is None:
        raise not_http(line)
    major, minor, code = match.groups(b"0")
    if code and (len(code) != 3 or code < b"100"):
        raise not_http(line)
    return int(code or 200), (major, minor) >= (b"1", b"1")


def _field_name(sent: bytes) -> bytes:
    name = sent.rstrip(b" \t").title()
    return name if _TOKEN.fullmatch(name) else b""


# Most of the web uses the same few hundred.
_short_name = lru_cache(maxsize=2000)(_field_name)
