"""RFC 9309 around Protego: what an answer to robots.txt means, and which of its groups is ours."""

import re
from dataclasses import asdict, dataclass, field
from functools import cached_property

import orjson
from protego import Protego

from crawlerproj.errors import ErrorKind, UrlError
from crawlerproj.policy.robots_index import RuleIndex, keywords_of, parse_rules
from crawlerproj.urls import normalize

#: RFC 9309 has crawlers read at least this much, and lets them ignore the rest.
MAX_SIZE = 500 * 1024
MAX_REDIRECTS = 5
MAX_SITEMAPS = 1000
#: Rules of more characters than this go through an index.
MAX_PARSED_WHOLE = 30_000
DAY = 86400.0
#: How long a failure keeps a site closed before robots.txt is asked for again.
FAILURE_LIFETIME = 600.0

_LINE_END = re.compile(r"\r\n|\r|\n")
_AGENT_LINE = re.compile(r"user[- ]?agent\s*[:\s]\s*(\*|[\w-]*)", re.IGNORECASE)
_SITEMAP_LINE = re.compile(r"site-?maps?\s*:\s*(\S+)", re.IGNORECASE)
_RULE_LINE = re.compile(r"allow|di[a-z]{3,6}w|crawl[- ]delay", re.IGNORECASE)
_PRODUCT = re.compile(r"(?:.*\bcompatible;\s*)?([\w-]+)")


def product_token(user_agent: str) -> str:
    """Return the name that robots.txt knows a crawler by: `bot` for `Bot/1.0` and `Mozilla/5.0 (compatible; Bot)`."""
    match = _PRODUCT.match(user_agent.strip())
    return match[1].lower() if match else "*"


@dataclass
class RobotsRules:
    """What one origin lets this crawler do. With no arguments, everything."""

    #: The lines of the groups that apply.
    lines: str = ""
    sitemaps: list[str] = field(default_factory=list)
    #: Why nothing may be fetched, if that is so.
    error: ErrorKind | None = None
    detail: str = ""
    connected: bool = True
    proxy: str | None = None
    #: The status with which the file was refused, other than as missing.
    refusal: int | None = None
    #: Only where `lines` is long: see `keywords_of`.
    keywords: str = ""

    @classmethod
    def from_response(cls, url: str, status: int, body: bytes, token: str) -> "RobotsRules":
        if status >= 500 or status == 429:
            return cls(error="robots", detail=f"robots.txt answered {status}, which closes the site to crawlers")
        if status >= 300:
            return cls(refusal=status if status >= 400 and status not in (404, 410) else None)
        if len(body) > MAX_SIZE:
            # Half a rule could allow or forbid far more than the whole one.
            body = body[: max(body.rfind(b"\n", 0, MAX_SIZE + 1), body.rfind(b"\r", 0, MAX_SIZE + 1), 0)]
        encoding = "utf-16" if body.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        lines = [line.partition("#")[0].strip() for line in _LINE_END.split(body.decode(encoding, "replace"))]
        named = (normalize(match[1], url) for line in lines if (match := _SITEMAP_LINE.match(line)))
        # One more is kept, to tell that there are more.
        sitemaps = [*dict.fromkeys(filter(None, named))][: MAX_SITEMAPS + 1]
        rules = "\n".join(_lines_for(token, lines))
        return cls(rules, sitemaps, keywords=keywords_of(rules) if len(rules) > MAX_PARSED_WHOLE else "")

    @classmethod
    def from_failure(cls, error: UrlError, *, redirected: bool) -> "RobotsRules":
        if redirected:
            return cls(error="robots", detail=f"robots.txt redirects to where it cannot be read: {error.detail}")
        if error.status is not None and error.kind != "throttled":
            return cls(error="robots", detail=f"robots.txt cannot be read: {error.detail}")
        detail = f"{error.detail} (asking for robots.txt)"
        return cls(error=error.kind, detail=detail, connected=error.connected, proxy=error.proxy)

    @classmethod
    def unpack(cls, text: str) -> "RobotsRules":
        return cls(**orjson.loads(text or "{}"))

    def pack(self) -> str:
        changed = {name: value for name, value in asdict(self).items() if value != getattr(_ALLOW_ALL, name)}
        return orjson.dumps(changed).decode() if changed else ""

    @property
    def lifetime(self) -> float:
        if self.error == "blocked":
            return 0.0  # The block can be lifted at any moment.
        return FAILURE_LIFETIME if self.error else DAY

    @cached_property
    def crawl_delay(self) -> float:
        lines = "\n".join(line for line in self.lines.lower().splitlines() if "delay" in line)
        return (parse_rules(lines).crawl_delay("*") or 0.0) if lines else 0.0

    def check(self, url: str) -> None:
        """Raise the reason why a URL may not be fetched, if there is one."""
        if self.error:
            raise UrlError(self.error, self.detail, connected=self.connected, proxy=self.proxy)
        if not self.lines:
            return
        url = url.partition("#")[0]
        if not (self._index.rules_for(url) if self.keywords else self._protego).can_fetch(url, "*"):
            raise UrlError("robots", "robots.txt disallows it", connected=True)

    @cached_property
    def _protego(self) -> Protego:
        return parse_rules(self.lines)

    @cached_property
    def _index(self) -> RuleIndex:
        return RuleIndex(self.lines, self.keywords)


_ALLOW_ALL = RobotsRules()


def _lines_for(token: str, lines: list[str]) -> list[str]:
    """Return the rules of the groups that name the token, or else of those for all.

    Protego would take a group named `crawl` for ours, and miss one named `crawlerproj/1.0`.
    """
    groups: dict[str, list[str]] = {}
    current: set[str] = set()
    in_rules = False
    for line in lines:
        if agent := _AGENT_LINE.match(line):
            if in_rules:
                current, in_rules = set(), False
            if (name := agent[1].lower()) in (token, "*"):
                current.add(name)
                groups.setdefault(name, [])
        elif _RULE_LINE.match(line):
            in_rules = True
            for name in current:
                groups[name].append(line)
    return groups.get(token, groups.get("*", []))
