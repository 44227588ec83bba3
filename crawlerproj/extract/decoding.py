"""A document's bytes as text, by the Encoding standard. frostwork supplies the decoders and the detector."""

import re
from functools import lru_cache

from frostwork import encoding as whatwg

from crawlerproj.extract.mime import charset_of

UTF8 = "UTF-8"

_CSS_CHARSET = re.compile(rb'@charset "([\x20\x21\x23-\x7e]{1,100})";')
# The detector is slow, and has made up its mind long before this.
_DETECTED_BYTES = 128 * 1024


def decode_html(body: bytes, url: str, content_type: str | None, *, xml: bool = False) -> tuple[bytes, str]:
    """Return the page in UTF-8, and its encoding: that of the BOM, the header, a declaration in it, or a guess."""
    name, start = whatwg.bom_encoding(body) or (_labelled(charset_of(content_type)), 0)
    name = name or _declared(body) or (UTF8 if xml else _guess(body, url))
    # The parser replaces what is not valid UTF-8.
    is_utf8 = name == UTF8 or (name == "windows-1252" and body.isascii())
    return body[start:] if is_utf8 else whatwg.decode(body[start:], name).encode(), name


def decode_css(body: bytes, content_type: str | None) -> tuple[str, str]:
    """Return the text and its encoding: that of the BOM, the header, `@charset`, or UTF-8."""
    name, start = whatwg.bom_encoding(body) or (_labelled(charset_of(content_type)), 0)
    if name is None and (rule := _CSS_CHARSET.match(body)):
        name = _labelled(rule[1].decode())
        # The rule was legible as ASCII, so the sheet cannot be UTF-16.
        name = None if name in ("UTF-16LE", "UTF-16BE") else name
    return whatwg.decode(body[start:], name or UTF8).replace("\r\n", "\n").replace("\r", "\n"), name or UTF8


def decode_text(body: bytes, url: str, content_type: str | None) -> str:
    """Return plain text in the encoding of the BOM, the header, or a guess."""
    name, start = whatwg.bom_encoding(body) or (_labelled(charset_of(content_type)), 0)
    return whatwg.decode(body[start:], name or _guess(body, url))


def _declared(body: bytes) -> str | None:
    # A browser drops a tag that the page ends in. frostwork would take its charset, or panic on a bare `<meta`.
    return whatwg.declared_encoding(body[: body.rfind(b">") + 1])


@lru_cache(maxsize=64)
def _labelled(label: str | None) -> str | None:
    """Return the encoding that a WHATWG label names."""
    if not label or not label.isascii():
        return None
    # `resolve_label` also takes Python's codec names, such as `latin-1`, which browsers ignore. The prescan does not.
    return whatwg.resolve_label(label) if _declared(f'<meta charset="{label}">'.encode()) else None


def _guess(body: bytes, url: str) -> str:
    try:
        body.decode("ascii")
    except UnicodeDecodeError as first:
        start = max(first.start - 64, 0)
    else:
        return "ISO-2022-JP" if b"\x1b$B" in body else "windows-1252"
    sample = body[start : start + _DETECTED_BYTES]
    if len(sample) == _DETECTED_BYTES:
        # Half a character at the end would rule out the right encoding. `<` is never part of one.
        sample = sample.rpartition(b"<")[0] or sample
    return whatwg.autodetect_encoding(sample, url=url)
