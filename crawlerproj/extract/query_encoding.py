"""A link's query goes out in its page's encoding, while the rest of the URL is always UTF-8."""

import re
from functools import cache
from urllib.parse import quote_from_bytes

from frostwork import encoding as whatwg

#: Pages in these encodings send UTF-8.
UNICODE_ENCODINGS = frozenset({"UTF-8", "UTF-16LE", "UTF-16BE", "replacement"})

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_LEFT_AS_IS = "!$%&()*+,/:;=?@[\\]^`{|}"
_TO_ASCII = "%1B(B"
# The lead bytes that each encoder writes; its decoder accepts more.
_LEAD_BYTES = {
    "Shift_JIS": [*range(0x81, 0xA0), *range(0xE0, 0xED), *range(0xFA, 0xFD)],
    "EUC-JP": [0x8E, *range(0xA1, 0xFF)],
    "EUC-KR": [*range(0x81, 0xFF)],
    "Big5": [*range(0xA1, 0xFF)],
    "GBK": [*range(0x81, 0xFF)],
    "gb18030": [*range(0x81, 0xFF)],
}
_JAPANESE = {"\u00a5": b"\\", "\u203e": b"~"}
_EXCEPTIONS = {
    "Shift_JIS": {**_JAPANESE, "\u2212": b"\x81\x7c"},
    "EUC-JP": {**_JAPANESE, "\u2212": b"\xa1\xdd"},
    "gb18030": {"\u20ac": b"\xa2\xe3"},
}
# Big5 has these twice, and writes the later code.
_BIG5_LAST = "\u2550\u255e\u2561\u256a\u5341\u5345"


def encode_query(href: str, encoding: str) -> str:
    """Percent-encode what is not ASCII in the query of `href`, in a legacy encoding."""
    rest, mark, fragment = href.partition("#")
    head, question, query = rest.partition("?")
    query = _NOT_ASCII.sub(lambda run: _encode(run[0], encoding), query)
    return head + question + query + mark + fragment


def _encode(text: str, encoding: str) -> str:
    if encoding == "ISO-2022-JP":
        return _encode_shifting(text)
    escapes = _escapes(encoding)
    return "".join([escapes.get(character) or _unmapped(character, encoding) for character in text])


def _encode_shifting(text: str) -> str:
    """ISO-2022-JP announces each change of character set, and ends in ASCII."""
    codes = _shifted_escapes()
    pieces, current = [], _TO_ASCII
    for character in text:
        shift, code = codes.get(character) or (_TO_ASCII, _unmapped(character, "ISO-2022-JP"))
        pieces.append(code if shift == current else shift + code)
        current = shift
    return "".join(pieces) + ("" if current == _TO_ASCII else _TO_ASCII)


@cache
def _shifted_escapes() -> dict[str, tuple[str, str]]:
    """The codes are EUC-JP's without their high bits."""
    return {
        character: ("%1B$B" if len(code) == 2 else "%1B(J", _escape(bytes(byte & 0x7F for byte in code)))
        for character, code in _encoder("EUC-JP").items()
        if code[0] != 0x8E
    }


def _escape(code: bytes) -> str:
    return quote_from_bytes(code, _LEFT_AS_IS)


def _unmapped(character: str, encoding: str) -> str:
    if encoding == "gb18030":
        return _escape(character.encode("gb18030"))
    return f"%26%23{ord(character)}%3B"


@cache
def _escapes(encoding: str) -> dict[str, str]:
    return {character: _escape(code) for character, code in _encoder(encoding).items()}


def _encoder(encoding: str) -> dict[str, bytes]:
    """Invert the standard's decoder, since Python's codecs differ from it in hundreds of characters."""
    codes: dict[str, bytes] = {}
    pairs = [(lead, trail) for lead in _LEAD_BYTES.get(encoding, ()) for trail in range(0x40, 0xFF)]
    for code in map(bytes, [(byte,) for byte in range(0x80, 0x100)] + pairs):
        character = whatwg.decode(code, encoding)
        if len(character) == 1 and (character not in codes or (encoding == "Big5" and character in _BIG5_LAST)):
            codes[character] = code
    codes.pop("\ufffd", None)
    return codes | _EXCEPTIONS.get(encoding, {})
