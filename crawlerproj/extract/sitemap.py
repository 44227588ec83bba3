"""Sitemaps: XML lists and indexes, and plain text, gzipped or not."""

import re
import zlib
from dataclasses import dataclass
from xml.parsers import expat

from crawlerproj.errors import UrlError
from crawlerproj.extract.limits import MAX_REFERENCES, too_many
from crawlerproj.extract.resolver import Resolver

_GZIP = b"\x1f\x8b"
_MAX_GZIP_LAYERS = 3
_MAX_GZIP_MEMBERS = 100
_MAX_ELEMENTS = 1_000_000
_MAX_ESCAPES = 500_000
_MAX_DEPTH = 100
_MAX_TAG_BYTES = 256 * 1024
_ENTRIES = {"urlset": "url", "sitemapindex": "sitemap"}
# Unescaped ampersands are the commonest fault in sitemaps, and what they mean is plain.
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?![#\w]{1,32}+;)", re.DOTALL)
_LINE = re.compile(r"\S[^\r\n]*+")
_ABSOLUTE = re.compile(r"https?://", re.IGNORECASE)


@dataclass(slots=True)
class Sitemap:
    #: Distinct normalized URLs.
    pages: list[str]
    sitemaps: list[str]
    #: Entries that are no http(s) URL.
    invalid: list[str]


def read_sitemap(body: bytes, url: str, max_size: int) -> Sitemap:
    """Read the sitemap at the normalized `url`. Unpacked it may have `max_size` bytes; 0 is no limit.

    Raises UrlError where it passes a limit or is no sitemap.
    """
    body = _unpack(body, max_size)
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = re.sub(r"\A\s*<\?xml[^>]*>", "", body.decode("utf-16", "replace")).encode()
    body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
    xml = body.startswith(b"<")
    root, entries = _XmlReader().read(body) if xml else ("urlset", _lines(body))

    resolver = Resolver(url)
    found: dict[str, None] = {}
    invalid: dict[str, None] = {}
    for entry in entries:
        absolute, target, _ = resolver.resolve(entry)
        if target and (xml or _ABSOLUTE.match(entry)):
            found[target] = None
        else:
            invalid[entry if target else absolute] = None
    if not xml and not found:
        raise UrlError("protocol", "not a sitemap: neither XML nor a list of URLs")
    return Sitemap(list(found), [], list(invalid)) if root == "urlset" else Sitemap([], list(found), list(invalid))


def _unpack(body: bytes, max_size: int) -> bytes:
    layers = 0
    while body.startswith(_GZIP):
        layers += 1
        if layers > _MAX_GZIP_LAYERS:
            raise too_many(_MAX_GZIP_LAYERS, "layers of gzip")
        body = _gunzip(body, max_size)
    return body


def _gunzip(packed: bytes, max_size: int) -> bytes:
    """Unpack one layer, which may be several gzip files joined."""
    body = b""
    for _ in range(_MAX_GZIP_MEMBERS):
        member = zlib.decompressobj(16 + zlib.MAX_WBITS)
        try:
            body += member.decompress(packed, max_size + 1 - len(body) if max_size else 0)
        except zlib.error as error:
            raise UrlError("protocol", f"the sitemap's gzip is damaged: {error}") from None
        if 0 < max_size < len(body):
            raise UrlError("too_large", f"the sitemap unpacks to more than {max_size:,} bytes")
        if not member.eof:
            raise UrlError("protocol", "the sitemap's gzip is damaged: it ends early")
        packed = member.unused_data
        if not packed.startswith(_GZIP):
            return body
    raise too_many(_MAX_GZIP_MEMBERS, "joined gzip files")


def _lines(body: bytes) -> list[str]:
    lines: list[str] = []
    for line in _LINE.finditer(body.decode(errors="replace")):
        lines.append(line[0].rstrip())
        if len(lines) > MAX_REFERENCES:
            raise too_many(MAX_REFERENCES, "entries in a sitemap")
    return lines


class _XmlReader:
    """Takes each `loc` that is a child of an entry, and so not those of images and videos."""

    def __init__(self) -> None:
        self._path: list[str] = []
        self._root = ""
        self._wanted: list[str] = []
        self._elements = 0
        self._pieces: list[str] = []
        self._entries: list[str] = []

    def read(self, body: bytes) -> tuple[str, list[str]]:
        """Return the root element's name and the entries."""
        if body.count(b"&") + body.count(b"<![CDATA[") > _MAX_ESCAPES:
            raise too_many(_MAX_ESCAPES, "character references and CDATA sections")
        if b"&" in body:
            body = _BARE_AMPERSAND.sub(lambda match: match[1] or b"&amp;", body)
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = self._doctype
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text
        try:
            for start in range(0, len(body), _MAX_TAG_BYTES):
                parser.Parse(body[start : start + _MAX_TAG_BYTES], False)
                if parser.CurrentByteIndex < start - _MAX_TAG_BYTES:
                    raise too_many(_MAX_TAG_BYTES, "bytes in one tag")
            parser.Parse(b"", True)
        # The last two are how expat refuses an encoding.
        except (expat.ExpatError, LookupError, ValueError) as error:
            # What follows the root, such as a cache's footer, takes nothing from the list.
            if self._path or not self._root:
                raise UrlError("protocol", f"the sitemap is not well-formed XML: {error}") from None
        return self._root, self._entries

    def _doctype(self, name: str, system_id: str | None, public_id: str | None, has_declarations: bool) -> None:
        if has_declarations:
            raise UrlError("too_complex", "the sitemap declares entities or other markup of its own")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if not self._root:
            prefix, colon, self._root = name.rpartition(":")
            if self._root not in _ENTRIES:
                raise UrlError("protocol", f"not a sitemap: its root element is <{name[:40]}>")
            self._wanted = [name, prefix + colon + _ENTRIES[self._root], prefix + colon + "loc"]
        self._path.append(name)
        self._elements += 1
        if len(self._path) > _MAX_DEPTH:
            raise too_many(_MAX_DEPTH, "nested elements in a sitemap")
        if self._elements > _MAX_ELEMENTS:
            raise too_many(_MAX_ELEMENTS, "elements in a sitemap")

    def _text(self, text: str) -> None:
        if self._path == self._wanted:
            self._pieces.append(text)

    def _end(self, name: str) -> None:
        if self._path == self._wanted:
            if entry := "".join(self._pieces).strip():
                self._entries.append(entry)
            self._pieces.clear()
            if len(self._entries) > MAX_REFERENCES:
                raise too_many(MAX_REFERENCES, "entries in a sitemap")
        self._path.pop()
