"""Sitemaps: XML lists and indexes, RSS, Atom and plain text, gzipped or not."""

import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from xml.parsers import expat

from crawlerproj.errors import UrlError
from crawlerproj.extract.hrefs import HrefResolver
from crawlerproj.extract.limits import MAX_REFERENCES, MAX_URL_CHARACTERS, too_many
from crawlerproj.urls import parse

_GZIP = b"\x1f\x8b"
_MAX_GZIP_LAYERS = 3
_MAX_GZIP_MEMBERS = 100
#: More than 50 MB can hold of the protocol's elements.
_MAX_ELEMENTS = 3_000_000
_MAX_REPAIRS = 500_000
_MAX_DEPTH = 100
_MAX_URL_LENGTH = 2048
_MAX_TAG_BYTES = 256 * 1024
_SNIFFED_BYTES = 64 * 1024
#: For each root element, the path from it to an entry's URL.
_PATHS = {"urlset": "url loc", "sitemapindex": "sitemap loc", "rss": "channel item link", "feed": "entry link"}
_ROOT = re.compile(rb"(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*+>)*+<(?:[\w.-]++:)?(\w++)[\s/>]", re.DOTALL)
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


def is_sitemap(body: bytes) -> bool:
    """Tell by how it begins whether a body is meant as a sitemap. Servers give sitemaps every Content-Type."""
    with suppress(zlib.error):
        for _ in range(_MAX_GZIP_LAYERS):
            if body.startswith(_GZIP):
                body = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(body, _SNIFFED_BYTES)
    head = _without_bom(body[:_SNIFFED_BYTES])
    if head.startswith(b"<"):
        return bool((root := _ROOT.match(head)) and root[1].decode() in _PATHS)
    lines = _lines(head)
    return 0 < len(lines) <= 2 * sum(bool(_ABSOLUTE.match(line)) for line in lines)


def read_sitemap(body: bytes, url: str, max_size: int, *, is_cut: bool = False) -> Sitemap:
    """Read the sitemap at the normalized `url`. Unpacked it may have `max_size` bytes; 0 is no limit.

    Raises UrlError where it passes a limit or is no sitemap. Of one that `is_cut` short, the whole entries are taken.
    """
    body = _without_bom(_unpack(body, max_size, is_cut))
    xml = body.startswith(b"<")
    if is_cut and not xml:
        body = body[: body.rfind(b"\n") + 1]
    root, entries = _XmlReader(url).read(body, is_cut) if xml else ("urlset", _lines(body))

    # URLs may fill the whole file, and percent-encoding triples a byte.
    resolver = HrefResolver(url, max_characters=MAX_URL_CHARACTERS + 3 * len(body))
    found: dict[str, None] = {}
    invalid: dict[str, None] = {}
    for entry in entries:
        absolute, target, _ = resolver.resolve(entry)
        if target and (xml or _ABSOLUTE.match(entry)):
            found[target] = None
        else:
            invalid[entry if target else absolute] = None
    if not (xml or found or is_cut):
        raise UrlError("protocol", "not a sitemap: neither XML nor a list of URLs")
    pages, sitemaps = ([], list(found)) if root == "sitemapindex" else (list(found), [])
    return Sitemap(pages, sitemaps, list(invalid))


def _without_bom(body: bytes) -> bytes:
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = re.sub(r"\A\s*<\?xml[^>]*>", "", body.decode("utf-16", "replace")).encode()
    return body.removeprefix(b"\xef\xbb\xbf").lstrip()


def _unpack(body: bytes, max_size: int, is_cut: bool) -> bytes:
    layers = 0
    while body.startswith(_GZIP):
        layers += 1
        if layers > _MAX_GZIP_LAYERS:
            raise too_many(_MAX_GZIP_LAYERS, "layers of gzip")
        body = _gunzip(body, max_size, is_cut)
    return body


def _gunzip(packed: bytes, max_size: int, is_cut: bool) -> bytes:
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
        if not (member.eof or is_cut):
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
    """Takes each entry's own URL, and so not those of images, videos and enclosures."""

    def __init__(self, url: str) -> None:
        self._path: list[str] = []
        #: What `xml:base` makes the base of each open element in Atom.
        self._bases = [url]
        self._root = ""
        self._wanted: list[str] = []
        self._elements = 0
        self._pieces: list[str] = []
        self._entries: list[str] = []

    def read(self, body: bytes, is_cut: bool) -> tuple[str, list[str]]:
        """Return the root element's name and the entries."""
        if b"&" in body:
            body = _BARE_AMPERSAND.sub(lambda match: match[1] or b"&amp;", body, _MAX_REPAIRS)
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
            parser.Parse(b"", not is_cut)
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
            if self._root not in _PATHS:
                raise UrlError("protocol", f"not a sitemap: its root element is <{name[:40]}>")
            self._wanted = [name, *(prefix + colon + step for step in _PATHS[self._root].split())]
        self._path.append(name)
        self._elements += 1
        if len(self._path) > _MAX_DEPTH:
            raise too_many(_MAX_DEPTH, "nested elements in a sitemap")
        if self._elements > _MAX_ELEMENTS:
            raise too_many(_MAX_ELEMENTS, "elements in a sitemap")
        if self._root == "feed" and self._path == self._wanted[: len(self._path)]:
            self._start_in_atom(attributes)

    def _start_in_atom(self, attributes: dict[str, str]) -> None:
        del self._bases[len(self._path) :]
        base = self._bases[-1]
        if "xml:base" in attributes and len(base := parse(attributes["xml:base"], base) or base) > _MAX_URL_LENGTH:
            raise too_many(_MAX_URL_LENGTH, "characters in an xml:base")
        self._bases.append(base)
        is_page = self._path == self._wanted and attributes.get("rel", "alternate") == "alternate"
        if is_page and (href := attributes.get("href")):
            self._pieces.append(parse(href, base) or href)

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
