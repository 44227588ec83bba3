"""The files of a folder, through the folders that it links, and with or without those that git ignores."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from crawlerproj.errors import InputError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

#: Each with the folder that its patterns start from, the outermost first.
_Rules = list[tuple[Path, "GitIgnoreSpec"]]


@dataclass
class Listing:
    #: Relative to the folder.
    files: list[str] = field(default_factory=list)
    #: Where its symbolic links to folders lead.
    linked_folders: list[Path] = field(default_factory=list)
    #: The files and folders that git ignores.
    ignored: list[str] = field(default_factory=list)


def repository_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def list_files(root: Path, *, as_git: bool) -> Listing:
    listing = Listing()

    def walk(folder: Path, ancestors: tuple[Path, ...], rules: _Rules) -> None:
        rules = [*rules, *_rules_in(folder, ".gitignore")] if as_git else rules
        prefix = "" if folder == root else f"{folder.relative_to(root).as_posix()}/"
        for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
            name, is_folder = prefix + entry.name, entry.is_dir()
            if entry.name == ".git":
                continue
            if as_git and (entry.name == "node_modules" or _is_ignored(entry, rules)):
                listing.ignored.append(name + "/" * is_folder)
            elif not is_folder:
                listing.files += [name] if entry.is_file() else []
            elif not any(each.is_relative_to(entry.resolve()) for each in ancestors):
                listing.linked_folders += [entry.resolve()] if entry.is_symlink() else []
                walk(entry, (*ancestors, entry.resolve()), rules)

    try:
        walk(root, (root,), _rules_above(root) if as_git else [])
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    return listing


def _rules_above(root: Path) -> _Rules:
    if (repository := repository_of(root)) is None:
        return []
    rules = list(_rules_in(repository, ".git/info/exclude"))
    for folder in reversed([each for each in root.parents if each.is_relative_to(repository)]):
        rules += _rules_in(folder, ".gitignore")
    # Whoever names an ignored folder wants it checked.
    return [] if _is_ignored(root, rules) else rules


def _rules_in(folder: Path, name: str) -> Iterator[tuple[Path, "GitIgnoreSpec"]]:
    if not (file := folder / name).is_file():
        return
    from pathspec import GitIgnoreSpec

    patterns = []
    for line in file.read_text("utf-8-sig", "replace").splitlines():
        # Git lets a line that is no pattern match nothing.
        with suppress(ValueError):
            GitIgnoreSpec.from_lines([line])
            patterns.append(line)
    yield folder, GitIgnoreSpec.from_lines(patterns)


def _is_ignored(entry: Path, rules: _Rules) -> bool:
    for folder, patterns in reversed(rules):
        name = entry.relative_to(folder).as_posix() + "/" * entry.is_dir()
        if entry != folder and (verdict := patterns.check_file(name).include) is not None:
            return verdict
    return False
