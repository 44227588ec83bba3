"""The config file: crawlerproj.toml, or [tool.crawlerproj] in pyproject.toml."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings

from crawlerproj.config.values import KINDS, check_settings
from crawlerproj.errors import InputError
from crawlerproj.text import did_you_mean

#: Of `[settings]`: above a spider's own, and below -s.
FILE_PRIORITY = 35

_NAMES = ("crawlerproj.toml", "pyproject.toml")
#: Each table's keys beside the arguments of `links`.
_OPTIONS = {
    "crawl": ("output", "overwrite-output", "header", "workers"),
    "linkcheck": (
        *("output", "overwrite-output", "header", "report", "baseline", "ignore", "accept"),
        *("pages", "advice", "clean-urls", "workers"),
    ),
}
_LISTS = ("start", "header", "output", "overwrite-output", "report", "ignore", "accept")
_PATH_OPTIONS = ("seeds", "since", "output", "overwrite-output", "report", "baseline", "pages", "advice")
_PATH_SETTINGS = (
    *("JOBDIR", "LOG_FILE", "FEEDS", "FEED_URI", "RECORDS_FILE"),
    *("IMAGES_STORE", "TEXT_STORE", "WARC_STORE", "ELASTICSEARCH_CA_CERTS"),
)
_NO_PATH = re.compile(r"-?$|-:|stdout:|\w+://").match


@dataclass(frozen=True)
class ConfigFile:
    path: Path | None
    #: Checked, with a list for each option that can be repeated, and with paths that hold from the working folder.
    tables: dict[str, dict[str, Any]]
    #: A second config file in the same folder.
    unused: Path | None = None

    def table(self, name: str) -> dict[str, Any]:
        return self.tables.get(name, {})


def load_config(
    given: Path | None, arguments: Collection[str], check_arguments: Callable[[dict[str, Any]], object]
) -> ConfigFile:
    """Read the given file, or else the nearest. `arguments` are the names of those that `links` takes."""
    found = {given: _read(given)} if given else next(filter(None, _found_by_folder()), {})
    if not found:
        return ConfigFile(None, {})
    path, *others = found
    if not isinstance(tables := found[path], dict):
        raise InputError(f"{path} has no table [tool.crawlerproj]")
    for name, table in tables.items():
        if name not in (known := [*_OPTIONS, "settings"]):
            hint = did_you_mean(name, known, "every key belongs under [crawl], [linkcheck] or [settings]")
            raise InputError(f"{path}: unknown {'table' if isinstance(table, dict) else 'key'} {name!r}; {hint}")
        try:
            if not isinstance(table, dict):
                raise InputError("must be a table")
            if name == "settings":
                _check_settings(table)
            else:
                for key in [key for key in table if "-" in key and key.replace("-", "_") in arguments]:
                    table[key.replace("-", "_")] = table.pop(key)
                _check_options(table, [*arguments, *_OPTIONS[name]])
                # A start of linkcheck may be a folder, so the commands check the starts.
                check_arguments({key: table[key] for key in table if key in arguments and key != "start"})
        except InputError as error:
            raise InputError(f"{path}: [{name}] {error}") from None
        for key in table.keys() & {*_PATH_OPTIONS, *_PATH_SETTINGS}:
            table[key] = _from_folder(path.parent, table[key])
        if name == "linkcheck" and "start" in table:
            paths = {start: _from_folder(path.parent, start) for start in table["start"]}
            table["start"] = [there if os.path.exists(there) else start for start, there in paths.items()]  # noqa: PTH110
    return ConfigFile(path, tables, *others)


def _found_by_folder() -> Iterator[dict[Path, object]]:
    for level in range(len(Path.cwd().parts)):
        paths = filter(os.path.isfile, (Path(*[".."] * level, name) for name in _NAMES))
        yield {path: tables for path in paths if (tables := _read(path)) is not None}


def _read(path: Path) -> object:
    """Return our part of a file, which for a pyproject.toml may be None."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not in UTF-8, as TOML must be") from None
    is_shared = path.name == "pyproject.toml"
    if is_shared and not re.search(r"tool\W+crawlerproj|\btool\s*[]=]", text):
        return None  # Its mistakes are none of ours.
    import tomllib  # Only here, for the start-up time.

    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    tools = content.get("tool")
    return content if not is_shared else tools.get("crawlerproj") if isinstance(tools, dict) else None


def _check_options(table: dict[str, Any], known: list[str]) -> None:
    for key, value in table.items():
        if key not in known:
            hint = did_you_mean(key, known, f"it takes {', '.join(known)}")
            raise InputError(f"has no key {key!r}; {hint}")
        if key in _LISTS and not isinstance(value, list):
            table[key] = value.split() if key == "start" and isinstance(value, str) else [value]
        texts = table[key] if key in _LISTS else [value]
        if key == "clean-urls" and not isinstance(value, bool):
            raise InputError(f"{key} must be true or false")
        if key in ("start", "header", "ignore", *_PATH_OPTIONS) and not all(isinstance(text, str) for text in texts):
            raise InputError(f"{key} must be text in quotes{', or a list of such' if key in _LISTS else ''}")


def _check_settings(table: dict[str, Any]) -> None:
    for name, value in table.items():
        if name in KINDS and KINDS[name].expected == "text" and not isinstance(value, str):
            raise InputError(f"setting {name} must be text in quotes")
    # Also as -s would give them: Python takes true or 2.5 for a whole number.
    for values in (table, {name: str(value) for name, value in table.items() if isinstance(value, bool | float)}):
        check_settings(BaseSettings(values))
    if "FEEDS" in table:
        table["FEEDS"] = BaseSettings(table).getdict("FEEDS")  # It may be JSON, and its keys are paths.


def _from_folder(folder: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_from_folder(folder, item) for item in value]
    if isinstance(value, dict):
        return {_from_folder(folder, key): item for key, item in value.items()}
    return value if not isinstance(value, str) or _NO_PATH(value) else str(folder / os.path.expanduser(value))  # noqa: PTH111
