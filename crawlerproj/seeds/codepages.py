"""Names in a file that is not Unicode. Only the names themselves can tell which Windows code page it uses."""

import re
from collections.abc import Iterable
from contextlib import suppress

from crawlerproj.urls import public_suffixes

WESTERN, CENTRAL = "cp1252", "cp1250"
#: The countries whose names each code page can spell.
_COUNTRIES = {
    WESTERN: "",
    CENTRAL: "cz hr hu pl ro si sk",
    "cp1251": "bg by kz mk ru su ua",
    "cp1253": "gr",
    "cp1254": "tr",
    "cp1255": "il",
    "cp1256": "ae eg ir sa",
    "cp1257": "ee lt lv",
    "cp874": "th",
    "cp932": "jp",
    "cp936": "cn",
    "cp949": "kr",
    "cp950": "hk tw",
}
_BY_COUNTRY = {country: page for page, countries in _COUNTRIES.items() for country in countries.split()}
_HOST = re.compile(r"(?:\w+://)?(?:[^/?#]*@)?([^/?#:]*)").match
_NON_LATIN_RUN = re.compile(r"[^\x00-\x7f]{4}|(?:^|\.)[^\x00-\x7f]{2,}\.").search

has_raw_bytes = re.compile(r"[\udc80-\udcff]").search


def decodings(text: str) -> dict[str, str]:
    """Return what text with surrogate escapes says in each code page that can read it."""
    raw = text.encode("utf-8", "surrogateescape")
    found = {}
    for page in _COUNTRIES:
        with suppress(UnicodeDecodeError):
            found[page] = raw.decode(page).strip()
    return found


def code_page_of(cells: Iterable[str]) -> str | None:
    """Return the code page that the top-level domains of these names point to, if they agree on one."""
    pages = {_implied_page(decodings(cell)) for cell in cells if has_raw_bytes(cell)} - {None}
    return pages.pop() if len(pages) == 1 else None


def decode_name(cell: str, file_page: str | None) -> str:
    """Decode a URL or a domain. Raise ValueError sooner than guess, which would give a false dead domain."""
    found = decodings(cell)
    page = file_page or _implied_page(found)
    if page is not None and page in found:
        return found[page]
    for page in (WESTERN, CENTRAL):
        text = found.get(page)
        if text and not _NON_LATIN_RUN(text) and all(char.isascii() or char.isalpha() for char in _host(text)):
            return text
    raise ValueError("the row is not UTF-8 and its code page cannot be told: save the list as UTF-8")


def _implied_page(found: dict[str, str]) -> str | None:
    for page, text in found.items():
        host = _host(text)
        ending = host.rpartition(".")[2]
        if host.isascii() and text.isascii():
            # Only the padding was in a code page.
            return None
        if ending.isascii():
            return _BY_COUNTRY.get(ending)
        if public_suffixes().publicsuffix(ending, accept_unknown=False):
            return page
    return None


def _host(text: str) -> str:
    return match[1].lower().removesuffix(".") if (match := _HOST(text)) else ""
