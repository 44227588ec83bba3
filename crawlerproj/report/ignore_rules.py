"""What the user lets pass: URLs to ignore and statuses to accept, from the command line and pyproject.toml."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crawlerproj.errors import InputError

TABLE = ("tool", "crawlerproj", "linkcheck")
KEYS = ("ignore", "accept")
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


def load_rules(ignore: Sequence[str], accept: Sequence[str], directory: Path) -> IgnoreRules:
    """Add the given patterns and statuses to those in the pyproject.toml nearest to `directory`."""
    patterns = [_compile(pattern, "ignore") for pattern in ignore]
    statuses = set(_statuses(accept, "accept"))
    candidates = (folder / "pyproject.toml" for folder in (directory, *directory.parents))
    if file := next(filter(Path.is_file, candidates), None):
        table = _read_table(file)
        patterns += [_compile(pattern, f"{file}: ignore") for pattern in _listed(table.get("ignore", []))]
        statuses.update(_statuses(_listed(table.get("accept", [])), f"{file}: accept"))
    return IgnoreRules(tuple(patterns), frozenset(statuses))


def _read_table(file: Path) -> dict[str, Any]:
    try:
        table: Any = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{file} is not in UTF-8, as TOML must be") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML: {error}") from None
    for depth, name in enumerate(TABLE, 1):
        table = table.get(name, {})
        if not isinstance(table, dict):
            raise InputError(f"{file}: {'.'.join(TABLE[:depth])} must be a table")
        if name == "crawlerproj":
            _refuse_unknown(table, TABLE[-1:], f"{file}: [tool.crawlerproj]")
    _refuse_unknown(table, KEYS, f"{file}: [{'.'.join(TABLE)}]")
    return dict(table)


def _refuse_unknown(table: dict[str, Any], known: Sequence[str], where: str) -> None:
    if unknown := sorted(table.keys() - set(known)):
        raise InputError(f"{where} has no key {unknown[0]!r}; it takes {' and '.join(known)}")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _compile(pattern: object, where: str) -> re.Pattern[str]:
    if not isinstance(pattern, str):
        raise InputError(f"{where}: {pattern!r} is not a regular expression in quotes")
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
