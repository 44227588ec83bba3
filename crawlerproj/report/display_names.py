"""Names for what lies in a served folder, which stay the same between runs although its port does not."""

from collections.abc import Sequence
from functools import lru_cache

from crawlerproj.report.folders.folder import Folder
from crawlerproj.report.folders.markdown_folder import ABOVE, SUFFIXES
from crawlerproj.report.folders.site_folder import ERROR_PAGE, PAGE_SUFFIXES, SiteFolder


class Naming:
    """One folder's URLs are shown as paths of its site, as `/a/b.html`. With several, each begins with its folder."""

    def __init__(self, folders: Sequence[Folder] = ()) -> None:
        self.folders = list(folders)
        # One folder can be served twice, for its HTML and for its Markdown.
        self._are_several = len({folder.is_markdown for folder in folders}) < len(folders)
        self._locate = lru_cache(maxsize=100_000)(self._find) if folders else lambda url: (None, None)

    def targets(self) -> list[str]:
        """Name each folder, or its one file. `.` and `..` would tell the reader of a report nothing."""
        paths = (each.root if each.path.name in ("", "..") else each.path for each in self.folders)
        pages = (min(each.pages) if len(each.pages) == 1 else "" for each in self.folders)
        return list(dict.fromkeys((path / page).as_posix() for path, page in zip(paths, pages, strict=True)))

    def show(self, text: str) -> str:
        """Return a URL, or a text that holds some, as a report shows it."""
        for folder in self.folders:
            if self._are_several:
                text = text.replace(folder.origin + folder.base, f"{folder.path.as_posix()}/")
            text = text.replace(f"{folder.origin}/", "/").replace(f"{ABOVE}/", "../")
        return text

    def names_of(self, url: str) -> list[str]:
        """Return what a pattern to ignore may be for: also the path in the folder, and the published URL."""
        folder = self.folder_of(url)
        if folder is None or not url.startswith(root := folder.origin + folder.base):
            return [self.show(url)]
        prefixes = filter(None, (folder.published, None if self._are_several else "/"))
        return [self.show(url), *(prefix + url.removeprefix(root) for prefix in prefixes)]

    def under_site_path(self, name: str) -> str:
        """Return what a name from a folder's root becomes, once the path that the site is published under is known."""
        is_rooted = self.folders and not self._are_several and name.startswith("/")
        return self.folders[0].base + name[1:] if is_rooted else name

    def folder_of(self, url: str) -> Folder | None:
        for folder in self.folders:
            if url.startswith(f"{folder.origin}/"):
                return folder
        return None

    def file_of(self, url: str) -> str | None:
        """Return the path of the file that a URL was served from, if it was."""
        folder, name = self._locate(url)
        return folder.shown_file(name) if folder and name else None

    def page_url(self, url: str) -> str:
        """Return the URL under which a page is read. `/a/` and `/a/index.html?x` are that of `a/index.html`."""
        folder, name = self._locate(url)
        return folder.url_of(name) if folder and name in folder.pages else url

    def is_alias(self, url: str) -> bool:
        """Tell whether a URL gives a page that is read under another name, or for its anchors alone."""
        folder, name = self._locate(url)
        if folder is None or name is None:
            return False
        is_unread = folder.is_markdown or name.lower().endswith((*PAGE_SUFFIXES, *SUFFIXES))
        return url != folder.url_of(name) if name in folder.pages else is_unread

    def is_error_page(self, url: str) -> bool:
        folder, name = self._locate(url)
        return folder is not None and len(folder.pages) > 1 and bool(ERROR_PAGE.search(name or ""))

    def is_markdown(self, url: str) -> bool:
        return (folder := self.folder_of(url)) is not None and folder.is_markdown

    def needs_clean_urls(self, url: str) -> bool:
        folder, name = self._locate(url)
        is_candidate = name is not None and ".html" not in url and name.endswith(".html")
        return is_candidate and isinstance(folder, SiteFolder) and folder.needs_clean_urls(url[len(folder.origin) :])

    def path_left_by(self, url: str) -> str | None:
        """Return the path of the site that a URL on a folder's server lies outside of, if it does."""
        folder = self.folder_of(url)
        return folder.base if isinstance(folder, SiteFolder) and folder.is_outside(url[len(folder.origin) :]) else None

    def _find(self, url: str) -> tuple[Folder | None, str | None]:
        folder = self.folder_of(url)
        return folder, folder.locate(url[len(folder.origin) :]) if folder else None
