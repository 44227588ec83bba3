"""The `_redirects` file of Netlify, Cloudflare Pages and GitLab Pages."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

_RULE = re.compile(r"(/\S*|https?://\S+)((?:\s+\w+=\S*)*)\s+(\S+)(?:\s+([2-5]\d\d)(!?))?((?:\s+\w+=\S+)*)")
_PLACEHOLDER = re.compile(r":([A-Za-z]\w*)")


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    #: Empty for any.
    host: str
    #: The placeholders of the pattern's groups.
    names: list[str]
    query: dict[str, str]
    to: str
    status: int
    #: Whether it holds even where there is a file.
    is_forced: bool


class RedirectRules:
    def __init__(self, text: str) -> None:
        self._rules: list[_Rule] = []
        self.bad_lines: list[int] = []
        for number, line in enumerate(text.splitlines(), 1):
            if not (line := re.split(r"(?:^|\s)#", line)[0].strip()):
                continue
            if not (match := _RULE.fullmatch(line)):
                self.bad_lines.append(number)
                continue
            source, query, to, status, force, conditions = match.groups()
            # The others are for some countries, languages or roles.
            if not conditions:
                host, path = urlsplit(source).netloc, re.sub("^https?://[^/]*", "", source)
                pattern, names = _compiled(path)
                pairs = dict(pair.split("=", 1) for pair in query.split())
                self._rules.append(_Rule(pattern, host, names, pairs, to, int(status or 301), bool(force)))

    def apply(self, target: str, base: str, published: str | None, *, has_content: bool) -> tuple[int, str] | None:
        """Return the status and the location of the first rule that matches. Rules may leave out the site's path."""
        path, _, query = target.partition("?")
        given = dict(parse_qsl(query))
        for rule in self._rules:
            if (has_content and not rule.is_forced) or not rule.query.keys() <= given.keys():
                continue
            # One that names the domain and leads to a URL changes the scheme or the domain, and no path.
            if rule.host and (rule.host != urlsplit(published or "").netloc or "://" in rule.to):
                continue
            for prefix in dict.fromkeys(("", base.removesuffix("/"))):
                if path.startswith(prefix) and (match := rule.pattern.fullmatch(unquote(path.removeprefix(prefix)))):
                    values = dict(zip(rule.names, match.groups(""), strict=True))
                    values |= {value.removeprefix(":"): given[name] for name, value in rule.query.items()}
                    to = _filled(rule.to, values)
                    to = base + to[1:] if prefix and to.startswith("/") and not to.startswith(("//", base)) else to
                    return None if to == path else (rule.status, to)
        return None


def _compiled(source: str) -> tuple[re.Pattern[str], list[str]]:
    pattern, names = "", []
    for part in re.split(r"(/\*$|\*|(?<=/):[A-Za-z]\w*)", unquote(source).rstrip("/")):
        is_placeholder = part in ("*", "/*") or bool(_PLACEHOLDER.fullmatch(part))
        pattern += {"*": "(.*)", "/*": "(?:/(.*))?"}.get(part, "([^/]+)") if is_placeholder else re.escape(part)
        names += [part[1:] if part[0] == ":" else "splat"] if is_placeholder else []
    return re.compile(pattern + "/?"), names


def _filled(to: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), to)
