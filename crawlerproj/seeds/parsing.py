"""One start URL, as a person would write it."""

import ipaddress
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

import ada_url

from crawlerproj.urls import host_of, is_address

#: White space, and the invisible characters that come along when text is pasted.
PADDING = " \t\r\n\v\f\u00a0\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"
#: The longest name that DNS can carry.
MAX_NAME = 253
#: Endings of file names, none of which is a top-level domain.
FILE_ENDINGS = frozenset("csv gif gz htm html jpeg jpg json jsonl pdf php png tsv txt xls xlsx xml".split())  # noqa: SIM905

_NAME = r"(?:(?!xn--)[a-z0-9-]{1,63}+\.)++[a-z]{2,63}+"
_PLAIN_DOMAIN = re.compile(rf" *+({_NAME})\.? *+", re.ASCII | re.IGNORECASE).fullmatch
_PLAIN_URL = re.compile(rf"https?://({_NAME})((?:/(?!\.)[\w.~+=-]*+)++(?:\?[\w.~+=&%-]++)?)?", re.ASCII).fullmatch
_HOST_NAME = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*").fullmatch
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE).match
_FILE_PATH = re.compile(r"\.{1,2}(?:[/\\]|$)|~|/(?!/)|\\|[a-z]:[/\\]", re.IGNORECASE).match
_AUTHORITY = re.compile(r"[^/\\?#]*").match
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffd]").search


class Seed(NamedTuple):
    #: In the WHATWG form, without fragment or credentials.
    url: str
    host: str
    #: No scheme was given. `url` has https, and http is worth a try if that cannot connect.
    bare: bool
    credentials: tuple[str, str] | None = None


def parse_seed(text: str) -> Seed:
    """Read a URL or a bare domain. Raise ValueError, with a reason that holds no password, if it is neither."""
    return plain_seed(text) or parse_any_seed(text)


def plain_seed(text: str) -> Seed | None:
    """Read an ASCII domain or a URL that is normal already, as nearly every row is, at a tenth of a parser's cost."""
    if len(text) > MAX_NAME:
        return None
    if plain := _PLAIN_DOMAIN(text):
        host = plain[1].lower()
        if host.rpartition(".")[2] not in FILE_ENDINGS:
            return tuple.__new__(Seed, (f"https://{host}/", host, True, None))
    elif plain := _PLAIN_URL(text):
        return tuple.__new__(Seed, (text if plain[2] else text + "/", plain[1], False, None))
    return None


def parse_any_seed(text: str) -> Seed:
    """Do the same as `parse_seed`, without its short cut."""
    text = text.strip(PADDING)
    try:
        return _parse(text)
    except ValueError as error:
        raise ValueError(f"{shown(text)} {error}") from None


def shown(text: str) -> str:
    """Quote input for a message: short, on one line, and without what may be a password."""
    text = re.sub(r"(?s)^((?:[A-Za-z]+:/+)?+[^:]*:).*@", r"\1***@", text)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _parse(text: str) -> Seed:
    if not text:
        raise ValueError("is empty")
    if _CONTROL(text):
        raise ValueError("holds a control character or a broken one")
    if _FILE_PATH(text):
        raise ValueError("is a file path, not a URL or a domain")
    if text.count(":") > 1 and "/" not in text:
        with suppress(ValueError):
            text = f"[{ipaddress.IPv6Address(text)}]"
    scheme = _SCHEME(text)
    if scheme is None:
        return _parse_bare(text.removeprefix("//"))
    if scheme[1].lower() in ("http", "https"):
        return _parse_url(text, bare=False)
    if "@" in text and "//" not in text and scheme[1].lower() != "mailto":
        raise ValueError("has credentials but no http:// or https://")
    raise ValueError("is not an http or https URL")


def _parse_bare(text: str) -> Seed:
    authority = match[0] if (match := _AUTHORITY(text)) else ""
    if "@" in authority:
        raise ValueError("is an e-mail address, not a URL or a domain")
    seed = _parse_url(f"https://{text}", bare=True)
    name, _, port = authority.partition(":")
    ending = seed.host.rpartition(".")[2]
    if is_address(seed.host):
        # A browser would take "1.5" for 1.0.0.5.
        if seed.host[0] != "[" and name.removesuffix(".") != seed.host:
            raise ValueError("is a number, not a URL or a domain")
    elif "." not in seed.host:
        if not port and seed.host != "localhost":
            raise ValueError("is not a URL or a domain (a host name without a dot needs http:// or https://)")
    elif ending in FILE_ENDINGS:
        raise ValueError("is a file name, not a URL or a domain")
    elif len(ending) < 2 or not ending[0].isalpha():
        raise ValueError("does not end in a top-level domain")
    # Port 80 is never https, and the fallback to http could not tell a written port 80 from none.
    return _parse_url(f"http://{text}", bare=False) if port == "80" else seed


def _parse_url(text: str, *, bare: bool) -> Seed:
    try:
        url = ada_url.URL(text)
    except ValueError:
        raise ValueError("is not a URL or a domain" if bare else "is not a valid URL") from None
    name = url.hostname
    if name[0] != "[":
        trimmed = name.removesuffix(".")
        if len(trimmed) > MAX_NAME or not _HOST_NAME(trimmed):
            raise ValueError("is not a URL or a domain" if bare else "has an impossible host name")
        if trimmed != name:
            url.hostname = trimmed
    credentials = None
    if "@" in text and (url.username or url.password):
        credentials = (unquote(url.username), unquote(url.password))
        url.username = url.password = ""
    href = url.href.partition("#")[0]
    return Seed(href, host_of(href), bare, credentials)
