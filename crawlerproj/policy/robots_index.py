"""A long robots.txt, of which Protego is given only the few rules that can match a URL.

Parsed whole, 500 KB take a fifth of a second and many megabytes, and a crawl could keep few such hosts in memory.
"""

import re
from functools import lru_cache
from itertools import compress
from urllib.parse import unquote

from protego import Protego

_DIRECTIVE = re.compile(r"[^:\s]*[:\s]*")
# What may stand for other text in a URL. The two characters after it may be the rest of an escape.
_NOT_LITERAL = re.compile(r"[*$%\s\ufffd][^*$%\s\ufffd]{0,2}")


def keywords_of(lines: str) -> str:
    """Return, line for line, text that the decoded path of any URL that the rule matches must hold."""
    return "\n".join(map(_keyword, lines.splitlines()))


def _keyword(line: str) -> str:
    pattern = unquote(_DIRECTIVE.sub("", line.strip(), count=1))
    # Protego takes a rule that allows a folder's index.html for one that allows the folder too.
    return max(_NOT_LITERAL.split(pattern.removesuffix("index.html")), key=len)


class RuleIndex:
    def __init__(self, lines: str, keywords: str) -> None:
        self._lines, self._keywords = lines.splitlines(), keywords.split("\n")

    def rules_for(self, url: str) -> Protego:
        path = unquote(url[url.index("/", 8) :])
        return _parse_again("\n".join(compress(self._lines, map(path.__contains__, self._keywords))))


def parse_rules(lines: str) -> Protego:
    return Protego.parse(f"User-agent: *\n{lines}")


# Most URLs of a site leave the same rules.
_parse_again = lru_cache(maxsize=8)(parse_rules)
