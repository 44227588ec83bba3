"""What a response is: its Content-Type as Fetch reads it, and the WHATWG MIME Sniffing rules."""

import re
from functools import lru_cache

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
UNKNOWN_TYPES = frozenset({"", "unknown/unknown", "application/unknown"})

_SNIFFED_BYTES = 1445
# Apache once sent these for every file whose type it did not know.
_APACHE_DEFAULTS = frozenset(
    {"text/plain", "text/plain; charset=ISO-8859-1", "text/plain; charset=iso-8859-1", "text/plain; charset=UTF-8"}
)
_BOMS = (b"\xfe\xff", b"\xff\xfe", b"\xef\xbb\xbf")

_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]++"
_VALUE = re.compile(r'(?:[^",]++|"(?:[^"\\]|\\.?)*+"?)++', re.DOTALL)
_ESSENCE = re.compile(rf"[\t\n\r ]*+({_TOKEN}/{_TOKEN})[\t\n\r ]*+(?=;|\Z)")
_PARAMETER = re.compile(r';[\t\n\r ]*+([^;=]*+)(?:=(?:"((?:[^"\\]|\\.?)*+)[^;]*+|([^;]*+)))?', re.DOTALL)
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")

_Signatures = dict[str, bytes]
_SCRIPTABLE: _Signatures = {
    "text/html": rb"[\t\n\f\r ]*<(?i:!DOCTYPE HTML|HTML|HEAD|SCRIPT|IFRAME|H1|DIV|FONT|TABLE|A|STYLE|TITLE|B|BODY|BR|P"
    rb"|!--)[ >]",
    "text/xml": rb"[\t\n\f\r ]*<\?xml",
    "application/pdf": rb"%PDF-",
}
# The standard's audio, video and archives are left out: nothing here reads them, and their bytes are plainly binary.
_INERT: _Signatures = {
    "application/postscript": rb"%!PS-Adobe-",
    "text/plain": b"|".join(_BOMS),
    "image/x-icon": rb"\x00\x00[\x01\x02]\x00",
    "image/bmp": rb"BM",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBPVP",
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
}


def essence(content_type: str | None) -> str:
    """Return the declared `type/subtype` in lower case, or "" where there is no valid one."""
    return _parse(content_type)[0]


def charset_of(content_type: str | None) -> str | None:
    """Return the charset parameter as written."""
    return _parse(content_type)[1]


def sniff(content_type: str | None, body: bytes, *, nosniff: bool = False) -> str:
    """Return the declared type, unless a browser would find that it says nothing and go by the body."""
    declared, head = essence(content_type), body[:_SNIFFED_BYTES]
    if declared in UNKNOWN_TYPES:
        return (None if nosniff else _match(_SCRIPTABLE, head)) or _match(_INERT, head) or _text_or_binary(head)
    if content_type in _APACHE_DEFAULTS and not nosniff and (kind := _text_or_binary(head)) != "text/plain":
        return _match(_INERT, head) or kind
    return declared


def _match(signatures: _Signatures, head: bytes) -> str | None:
    return next((kind for kind, pattern in signatures.items() if re.match(pattern, head, re.DOTALL)), None)


def _text_or_binary(head: bytes) -> str:
    return "text/plain" if head.startswith(_BOMS) or not _BINARY.search(head) else "application/octet-stream"


@lru_cache(maxsize=128)
def _parse(header: str | None) -> tuple[str, str | None]:
    """Of repeated values the last valid one holds, and it inherits the charset of its like before it."""
    kind, charset, inherited = "", None, None
    for value in _VALUE.findall(header or ""):
        match = _ESSENCE.match(value)
        if match is None or match[1] == "*/*":
            continue
        charset = _charset_parameter(value)
        if match[1].lower() != kind:
            kind, inherited = match[1].lower(), charset
        charset = charset or inherited
    return kind, charset


def _charset_parameter(value: str) -> str | None:
    for name, quoted, bare in _PARAMETER.findall(value):
        if name.lower() == "charset" and (label := re.sub(r"\\(.)", r"\1", quoted) or bare.rstrip("\t\n\r ")):
            return str(label)
    return None
