"""Character references. `html.unescape` lacks the rule for attributes, and so turns `?a&copy=1` into `?a©=1`."""

import re
from functools import lru_cache
from html.entities import html5

_REFERENCE = re.compile(r"&(?:#[0-9]++;?|#[xX][0-9a-fA-F]++;?|[a-zA-Z][a-zA-Z0-9]{1,31}+[;=]?)")
_LONGEST_BARE_NAME = 6


def unescape_text(text: str) -> str:
    return _REFERENCE.sub(_in_text, text) if "&" in text else text


def unescape_attribute(value: str) -> str:
    return _REFERENCE.sub(_in_attribute, value) if "&" in value else value


def _in_attribute(match: re.Match[str]) -> str:
    reference = match[0]
    return _numbered(reference) if reference[1] == "#" else html5.get(reference[1:], reference)


def _in_text(match: re.Match[str]) -> str:
    reference = match[0]
    return _numbered(reference) if reference[1] == "#" else _named(reference[1:])


@lru_cache(maxsize=512)
def _named(name: str) -> str:
    if name in html5:
        return html5[name]
    for length in range(_LONGEST_BARE_NAME, 1, -1):
        if name[:length] in html5:
            return html5[name[:length]] + name[length:]
    return "&" + name


def _numbered(reference: str) -> str:
    # Nine digits are out of range already, and int() refuses thousands.
    digits = reference.lstrip("&#xX0").rstrip(";")[:9]
    number = int(digits or "0", 16 if reference[2] in "xX" else 10)
    if number == 0 or number > 0x10FFFF or 0xD800 <= number <= 0xDFFF:
        return "\ufffd"
    if 0x80 <= number <= 0x9F:
        return bytes([number]).decode("cp1252", "ignore") or chr(number)
    return chr(number)
