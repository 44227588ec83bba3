"""What a `Site` can answer: good pages, and the ways in which servers misbehave."""

import asyncio
import itertools
import math
from collections.abc import AsyncIterable, Iterable
from dataclasses import dataclass, replace
from html import escape

HTML = "text/html; charset=utf-8"


@dataclass
class Reply:
    #: Bytes or text go out with a Content-Length. An iterable, plain or async, goes out in chunks, unless `headers`
    #: gives a length.
    body: bytes | str | Iterable[bytes] | AsyncIterable[bytes] = b""
    status: int = 200
    #: A dict, or pairs where a name repeats.
    headers: dict[str, str] | Iterable[tuple[str, str]] = ()
    content_type: str | None = HTML
    #: Seconds before the first byte.
    delay: float = 0.0
    #: Send `body` as it is: no status line, headers or framing.
    raw: bool = False
    close: bool = False
    #: Close with a TCP reset.
    reset: bool = False


def page(*links: str, title: str = "Page", head: str = "", body: str = "", **options) -> Reply:
    """An HTML page with one line for each link. `head` and `body` are further markup."""
    anchors = "".join(f'<a href="{escape(link)}">link {number}</a>\n' for number, link in enumerate(links))
    start = f"<!DOCTYPE html><html><head><title>{escape(title)}</title>{head}</head><body>\n"
    return Reply(f"{start}{anchors}{body}</body></html>", **options)


def text(body: str | bytes, **options) -> Reply:
    return Reply(body, content_type="text/plain; charset=utf-8", **options)


def status(code: int, headers: dict[str, str] | None = None, **options) -> Reply:
    return Reply(status=code, headers=headers or {}, **options)


def redirect(location: str, code: int = 302, headers: dict[str, str] | None = None, **options) -> Reply:
    return status(code, {"Location": location, **(headers or {})}, **options)


def raw(data: bytes, close: bool = True, **options) -> Reply:
    return Reply(data, raw=True, close=close, **options)


def reset() -> Reply:
    """Take the request, and answer with a TCP reset."""
    return raw(b"", reset=True)


def cut_short(reply: Reply, keep: float = 0.5) -> Reply:
    """Promise the whole of a reply, and hang up after a share of its body."""
    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
    headers = {**dict(reply.headers), "Content-Length": len(body)}
    return replace(reply, body=body[: int(len(body) * keep)], headers=headers, close=True)


def hang() -> Reply:
    """Take the request and never answer."""
    return Reply(delay=math.inf)


def endless(chunk: bytes = b"<p>more</p>" * 1000, **options) -> Reply:
    return Reply(itertools.repeat(chunk), **options)


def drip(chunk: bytes = b".", every: float = 0.1, count: int | None = None, **options) -> Reply:
    """Send `chunk` at intervals, `count` times or for ever."""
    return Reply(_Drip(chunk, every, count), **options)


@dataclass
class _Drip:
    chunk: bytes
    every: float
    count: int | None

    async def __aiter__(self):
        for _ in itertools.islice(itertools.count(), self.count):
            await asyncio.sleep(self.every)
            yield self.chunk
