"""Hrefs to absolute URLs. Most hrefs were seen on an earlier page or are plain paths, and need no URL parser."""

import re
from functools import lru_cache
from string import ascii_letters, digits

from crawlerproj.extract.limits import MAX_URL_CHARACTERS, too_many
from crawlerproj.extract.query_encoding import UNICODE_ENCODINGS, encode_query
from crawlerproj.extract.searching import find_first_of
from crawlerproj.urls import WEB_SCHEMES, origin_of, parse, without_credentials

#: What the URL parser strips from both ends.
PADDING = "".join(map(chr, range(0x21)))

# Longer URLs are not remembered, and count towards the limit on a document's URLs.
_SHORT_URL = 300

# More would cost a large site more in misses of the processor's cache than it saves.
_CACHED_URLS = 10_000

# The ASCII characters that the parser may change.
_NOT_PLAIN = "".join(set(map(chr, range(128))).difference(ascii_letters, digits, "_.~!$&()*+,;=@%:/?#-"))
# A name with no port that needs no mapping: its last label is no number, and none is punycode, which may be invalid.
_PLAIN_ORIGIN = re.compile(r"https?://(?:(?!xn--)[a-z0-9-]{1,63}+\.){1,8}+[a-z]{1,63}+/").match
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*+):")
_STUTTERED_SCHEME = re.compile(r"(?:h*+t++p++s*+){1,3}")


#: The URL, absolute and without credentials, or as written where it cannot be parsed; the same without its fragment, if
#: it is http(s); and whether it is valid. A named tuple takes longer to build than most hrefs take to resolve.
Resolved = tuple[str, str | None, bool]


class _Memory:
    """Targets by href, in one table for each context that an href depends on. Forgets everything when full."""

    def __init__(self) -> None:
        self._tables: dict[tuple[str, bool], dict[str, str]] = {}
        self.size = 0

    def table(self, prefix: str, *, rooted: bool) -> dict[str, str]:
        if self.size > _CACHED_URLS:
            self._tables.clear()
            self.size = 0
        table = self._tables.get((prefix, rooted))
        if table is None:
            table = {}
            if len(prefix) <= _SHORT_URL:
                self._tables[prefix, rooted] = table
                self.size += 2
        return table


_memory = _Memory()


class HrefResolver:
    """Resolves the hrefs of one document. `base` is an absolute URL without fragment or credentials."""

    def __init__(self, base: str, encoding: str = "UTF-8", max_characters: int = MAX_URL_CHARACTERS) -> None:
        self.base = base
        self._legacy = None if encoding in UNICODE_ENCODINGS else encoding
        self._characters = 0
        self._max_characters = max_characters
        web = base.startswith(WEB_SCHEMES)
        self._own_target = base if web else None
        self._origin = origin_of(base) + "/" if web else ""
        #: The last origin that was found to need no parser, and the document's own.
        self._known_origins = (self._origin, self._origin)
        self._directory = base[: base.partition("?")[0].rfind("/") + 1] if web else ""
        self._by_directory = _memory.table(self._directory, rooted=False) if web else {}
        self._by_origin = _memory.table(self._origin, rooted=True) if web else {}

    def resolve(self, href: str) -> Resolved:
        if href and "#" not in href:
            target = self._by_directory.get(href) or self._by_origin.get(href) or self._join(href)
            return (target, target, True) if target else self._parse(href)
        path, mark, fragment = href.partition("#")
        if path:
            target = self._by_directory.get(path) or self._by_origin.get(path) or self._join(path)
        else:
            target = self._own_target
        is_plain = not fragment or (fragment.isascii() and find_first_of(fragment, _NOT_PLAIN) < 0)
        if target and is_plain and len(target) + len(fragment) <= _SHORT_URL:
            return f"{target}{mark}{fragment}", target, True
        return self._parse(href)

    def resolve_all(self, hrefs: list[str], targets: dict[str, None], invalid: dict[str, None]) -> list[str]:
        """Return the URL that `resolve` gives each href, and add to `targets` and `invalid`.

        The short cuts are those of `resolve`. With one check for all hrefs, a link to a fragment costs a third less.
        """
        may_be_plain = len(self.base) <= _SHORT_URL and all(map(str.isascii, hrefs))
        are_plain = may_be_plain and find_first_of("".join(hrefs), _NOT_PLAIN) < 0
        by_directory, by_origin, urls = self._by_directory, self._by_origin, []
        for href in hrefs:
            if "#" not in href:
                if href and (target := by_origin.get(href) or by_directory.get(href) or self._join(href, are_plain)):
                    targets[target] = None
                    urls.append(target)
                    continue
            elif are_plain and len(href) <= _SHORT_URL:
                path, _, fragment = href.partition("#")
                known = (by_directory.get(path) or by_origin.get(path)) if path else self._own_target
                if target := known or (path and self._join(path, are_plain)):
                    targets[target] = None
                    urls.append(f"{target}#{fragment}")
                    continue
            url, target, is_valid = self.resolve(href)
            if target:
                targets[target] = None
            elif not is_valid:
                invalid[url] = None
            urls.append(url)
        return urls

    def _join(self, href: str, is_checked: bool = False) -> str | None:
        """Resolve a plain path by joining strings. `is_checked` says that its characters are known to be plain."""
        origin = self._origin
        if not origin or (first := href[0]) == "?":
            return None
        table = self._by_origin
        if first == "h" and (href.startswith(self._known_origins) or self._has_plain_origin(href)):
            target = href
        elif first == "/" and href[1:2] != "/":
            target = origin + href[1:]
        elif first == "/":
            if not self._has_plain_origin(target := origin[: origin.index("/")] + href):
                return None
        elif ":" in href and ":" in href.partition("?")[0]:
            return None
        else:
            table, prefix, start = self._by_directory, self._directory, 0
            while href.startswith("../", start) and len(prefix) > len(origin) and start < 60:
                prefix = prefix[: prefix.rfind("/", 0, -1) + 1]
                start += 3
            target = prefix + href[start:]
        # A segment that starts with a dot, or an escaped one, may be `.` or `..`.
        may_have_dots = "/." in target or ("%" in target and "/%2" in target)
        if may_have_dots or not (is_checked or (href.isascii() and find_first_of(href, _NOT_PLAIN) < 0)):
            return None
        self._remember(table, href, target)
        return target

    def _has_plain_origin(self, url: str) -> bool:
        if site := _PLAIN_ORIGIN(url, 0, 256):
            self._known_origins = (site[0], self._origin)
        return site is not None

    def _remember(self, table: dict[str, str], href: str, target: str) -> None:
        if len(href) <= _SHORT_URL >= len(target):
            table[href] = target
            _memory.size += 1
        else:
            self._charge(len(target))

    def _charge(self, characters: int) -> None:
        self._characters += characters
        if self._characters > self._max_characters:
            raise too_many(self._max_characters, "characters of URLs")

    def _parse(self, href: str) -> Resolved:
        written = href.strip(PADDING)
        is_ascii = written.isascii()
        self._charge(len(self.base) + (len(href) if is_ascii else 3 * len(written.encode())))
        url = parse(written if is_ascii else self._with_encoded_query(written), self.base)
        if url is None:
            return without_credentials(written), None, False
        if not url.startswith(WEB_SCHEMES):
            return url, None, not _is_mistyped(url[: url.index(":")][:20])
        target = url.partition("#")[0]
        path = href.partition("#")[0]
        # White space at the end of a path counts only before a fragment.
        if is_ascii and path[-1:] > " " and self._origin:
            self._remember_parsed(path, target)
        return url, target, True

    def _remember_parsed(self, href: str, target: str) -> None:
        if href.startswith(("/", *WEB_SCHEMES)):
            self._remember(self._by_origin, href, target)
        # Other hrefs with a scheme or with no path can depend on the whole of the base.
        elif href[:1] > " " and href[0] != "?" and ":" not in href:
            self._remember(self._by_directory, href, target)

    def _with_encoded_query(self, href: str) -> str:
        if self._legacy is None or "?" not in href:
            return href
        scheme = _SCHEME.match(href)
        if scheme and scheme[1].lower() not in ("http", "https", "ftp", "file"):
            return href
        return encode_query(href, self._legacy)


@lru_cache(maxsize=256)
def _is_mistyped(scheme: str) -> bool:
    """Tell whether a scheme is one slip of the fingers away from http or https."""
    return bool(_STUTTERED_SCHEME.fullmatch(scheme)) or any(
        sorted(scheme) == sorted(web)
        or web in _shortened(scheme)
        or scheme in _shortened(web)
        or (len(scheme) == len(web) and sum(map(str.__ne__, scheme, web)) == 1)
        for web in ("http", "https")
    )


def _shortened(word: str) -> list[str]:
    return [word[:index] + word[index + 1 :] for index in range(len(word))]
