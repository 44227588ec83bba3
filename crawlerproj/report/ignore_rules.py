"""What the user lets pass: URLs to ignore and statuses to accept, from the command line and the config file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crawlerproj.config.file import ConfigFile
from crawlerproj.errors import InputError

STATUS_RANGE = re.compile(r"([1-9]\d\d)(?:-([1-9]\d\d))?")
LEADING_FLAGS = re.compile(r"\(\?([aimsux]+)\)")


@dataclass(frozen=True)
class IgnoreRules:
    ignore: tuple[re.Pattern[str], ...] = ()
    accept: frozenset[int] = frozenset()

    def ignores(self, url: str) -> bool:
        return any(pattern.search(url) for pattern in self.ignore)

    def deny_argument(self, deny: str | None, spared_origins: Sequence[str] = ()) -> str | None:
        """Return one expression for the spider's `deny`, so that what is ignored is not fetched either.

        At `spared_origins`, URLs go by other names, and the patterns are not meant for the ones that the spider sees.
        """
        if not self.ignore:
            return deny
        # Joining would renumber groups. A pattern that refers to one is left to the report.
        patterns = [
            pattern.pattern for pattern in self.ignore if not re.search(r"\\[1-9]|\(\?P|\(\?\(", pattern.pattern)
        ]
        if patterns and spared_origins:
            spared = "|".join(re.escape(f"{origin}/") for origin in spared_origins)
            patterns = [f"^(?!{spared})(?s:.*?)(?:{'|'.join(map(_as_group, patterns))})"]
        if deny:
            patterns.insert(0, _compile(deny, "deny").pattern)
        return "|".join(map(_as_group, patterns)) or None


def load_rules(ignore: Sequence[str], accept: Sequence[str], config: ConfigFile) -> IgnoreRules:
    """Add the given patterns and statuses to those in the config file."""
    table, where = config.table("linkcheck"), f"{config.path}: [linkcheck]"
    patterns = [_compile(pattern, "ignore") for pattern in ignore]
    patterns += [_compile(pattern, f"{where} ignore") for pattern in table.get("ignore", [])]
    statuses = {*_statuses(accept, "accept"), *_statuses(table.get("accept", []), f"{where} accept")}
    return IgnoreRules(tuple(patterns), frozenset(statuses))


def _compile(pattern: str, where: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"{where}: {pattern!r} is not a regular expression: {error}") from None
    if not pattern:
        # An unset variable in a CI script would otherwise turn the check off.
        raise InputError(f"{where}: an empty pattern would match every URL")
    return compiled


def _as_group(pattern: str) -> str:
    """Wrap a pattern for use beside others, where flags are only allowed on a group."""
    flags = ""
    while match := LEADING_FLAGS.match(pattern):
        flags, pattern = flags + match[1], pattern[match.end() :]
    return f"(?{flags}:{pattern}\n)" if "x" in flags else f"(?{flags}:{pattern})"


def _statuses(values: Iterable[object], where: str) -> Iterable[int]:
    for value in values:
        for word in str(value).replace(",", " ").split() or [""]:
            match = STATUS_RANGE.fullmatch(word)
            if not match or (match[2] or match[1]) < match[1]:
                raise InputError(f"{where}: {word!r} is not a status such as 403, or a range such as 500-599")
            yield from range(int(match[1]), int(match[2] or match[1]) + 1)
