"""From the paths that a user names to the folders that are served: which files are read, and from which root."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from crawlerproj.errors import InputError
from crawlerproj.policy.scope import folder_of
from crawlerproj.report.folders.folder import Folder
from crawlerproj.report.folders.listing import Listing, list_files, repository_of
from crawlerproj.report.folders.markdown_folder import SUFFIXES, MarkdownFolder
from crawlerproj.report.folders.published_url import work_out
from crawlerproj.report.folders.site_folder import INDEX_NAMES, PAGE_SUFFIXES, SiteFolder
from crawlerproj.text import counted

#: Other files that hold links.
_UNREAD = {".adoc": "AsciiDoc", ".ipynb": "notebook", ".mdx": "MDX", ".rst": "reStructuredText"}
_TEMPLATE = re.compile(rb"""(?:href|src)=["']?[^"'>]*(?:\{[{%]|<[%?]|\$\{)|\{%\s*(?:block|extends)""")
_UPWARDS = re.compile(rb"""=["']?((?:\.\./)+)""")


def folders_for(paths: list[Path], *, is_rendered: bool = False) -> list[Folder]:
    """Those of one kind that have one root become one."""
    groups = defaultdict[tuple[Path, bool], list[Folder]](list)
    for path in paths:
        for folder in _in_folder(path, is_rendered) if path.is_dir() else _for_file(path):
            folder.is_rendered = is_rendered and not folder.is_markdown
            groups[folder.root, folder.is_markdown].append(folder)
    for first, *others in groups.values():
        for other in others:
            first.pages |= other.pages
            first.warnings += (warning for warning in other.warnings if warning not in first.warnings)
            first.notes += other.notes
    return [first for first, *_ in groups.values()]


def place(folder: Folder, site_url: str | None) -> None:
    """Give a folder the URL that it is published at: the user's, or the one that its files show."""
    if not isinstance(folder, SiteFolder):
        # The URL of a site that is built from it says nothing of where its files are shown.
        if site_url and re.search("/(?:blob|tree|src)/", site_url):
            folder.published = site_url
        elif site_url:
            folder.notes.append("For Markdown, --site-url counts only if it is like https://HOST/NAME/blob/main/.")
    elif site_url:
        folder.published, folder.base = site_url, folder_of(site_url)
    elif sign := work_out(folder):
        folder.base, folder.published = folder_of(sign.url), None if str(sign).startswith("/") else sign.url
        folder.notes.append(f"Assumed from its {sign.source} that {folder.path} is published at {sign} (--site-url).")


def _in_folder(path: Path, is_rendered: bool) -> list[Folder]:
    root = path.resolve()
    has_index, is_top = any((root / name).is_file() for name in INDEX_NAMES), (root / ".git").exists()
    listing = list_files(root, as_git=is_top or not has_index)
    if not (is_top or has_index or _ending(listing, SUFFIXES)):
        listing = list_files(root, as_git=False)
    all_html, all_markdown = _ending(listing, PAGE_SUFFIXES), _ending(listing, SUFFIXES)
    # A built site's Markdown is no page of it, and a project's HTML is as a rule the source of one.
    is_source = bool(all_markdown) and (is_top or not has_index)
    markdown = [name for name in all_markdown if is_source and (root / name).resolve().is_relative_to(root)]
    is_project = (root / "package.json").exists() or (not has_index and len(markdown) > len(all_html))
    html = [name for name in all_html if not (is_source and (is_project or _is_template(root / name)))]
    folders: list[Folder] = [SiteFolder(path, html, listing.linked_folders), _markdown_folder(path, markdown)]
    if not (read := [folder for folder in folders if folder.pages]):
        elsewhere = ", only symbolic links to some outside it" if html else ""
        raise InputError(f"the folder {path} has no HTML files{elsewhere}, and no Markdown")
    for kind, names in (("HTML", set(all_html) - set(html)), ("Markdown", set(all_markdown) - set(markdown))):
        if not names:
            continue
        unread = f"{counted(len(names), f'{kind} file')}, such as {min(names)}"
        if is_rendered and kind == "Markdown":
            read[0].notes.append(f"Read in {path} only where a page's scripts show them: {unread}.")
        else:
            read[0].warnings.append(f"Not read in {path}: {unread}. Name such files to check them.")
    read[0].notes += _left_out(path, listing)
    return read


def _is_template(file: Path) -> bool:
    with suppress(OSError):
        return bool(_TEMPLATE.search(file.read_bytes()))
    return False


def _left_out(path: Path, listing: Listing) -> Iterator[str]:
    counts = {kind: len(_ending(listing, (suffix,))) for suffix, kind in _UNREAD.items()}
    parts = [counted(count, f"{kind} file") for kind, count in counts.items() if count]
    if ignored := [name for name in listing.ignored if name.lower().endswith(("/", *SUFFIXES, *PAGE_SUFFIXES))]:
        parts.append(f"{len(ignored):,} of the files and folders that git ignores, such as {ignored[0]}")
    if parts:
        yield f"Not read in {path}: {'; '.join(parts)}."


def _ending(listing: Listing, suffixes: tuple[str, ...]) -> list[str]:
    return [name for name in listing.files if name.lower().endswith(suffixes)]


def _for_file(path: Path) -> list[Folder]:
    if not path.is_file() or path.suffix.lower() not in (*SUFFIXES, *PAGE_SUFFIXES):
        raise InputError(f"{path} is no HTML or Markdown file; a list of URLs goes with --seeds")
    if path.is_symlink():
        path = path.resolve()
    file = path.resolve()
    if path.suffix.lower() in SUFFIXES:
        return [_markdown_folder(path.parent, [file.name])]
    root = _site_root(file)
    return [SiteFolder(_named(root, path.parent), [file.relative_to(root).as_posix()])]


def _markdown_folder(path: Path, names: list[str]) -> MarkdownFolder:
    """With no repository around it, the working folder stands for one."""
    folder, working = path.resolve(), Path.cwd()
    is_below = not path.is_absolute() and folder.is_relative_to(working)
    root = repository_of(folder) or (working if is_below and not (folder / "README.md").exists() else folder)
    return MarkdownFolder(_named(root, path), [(folder / name).relative_to(root).as_posix() for name in names])


def _site_root(file: Path) -> Path:
    """Go up as far as the page's own links do, and on while there is an index page."""
    try:
        steps = max((len(dots) // 3 for dots in _UPWARDS.findall(file.read_bytes())), default=0)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    folders = file.parents
    for level, folder in enumerate(folders[: steps + 4]):
        if level > steps and any((folder / name).is_file() for name in INDEX_NAMES):
            steps = level
        if (folder / ".git").exists():
            return folders[min(steps, level)]
    return folders[min(steps, len(folders) - 1)]


def _named(root: Path, like: Path) -> Path:
    """Return a root's path, relative or absolute as the user's is."""
    return like if like.resolve() == root else root if like.is_absolute() else Path(os.path.relpath(root))
