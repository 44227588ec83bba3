"""Names for what lies in a served folder, which stay the same between runs although its port does not."""

from collections.abc import Sequence

from crawlerproj.report.folder_server import Folder


class Naming:
    """One folder's URLs are shown from its root, as `/a/b.html`. With several, each begins with its folder's path."""

    def __init__(self, folders: Sequence[Folder] = ()) -> None:
        self._folders = {f"{folder.origin}/": folder for folder in folders}

    def folder_paths(self) -> list[str]:
        return [folder.path.as_posix() for folder in self._folders.values()]

    def show(self, text: str) -> str:
        """Return a URL, or a text that holds some, as a report shows it."""
        for root, folder in self._folders.items():
            text = text.replace(root, "/" if len(self._folders) == 1 else f"{folder.path.as_posix()}/")
        return text

    def file_of(self, url: str) -> str | None:
        """Return the path of the file that a URL was served from, if it was."""
        folder, name = self._locate(url)
        if folder is None or name is None:
            return None
        return str(folder.path / name).encode(errors="surrogateescape").decode(errors="replace")

    def is_alias(self, url: str) -> bool:
        """Tell whether a URL, such as `/a/` or `/a/index.html?x`, gives a page that is read under its file's name."""
        folder, name = self._locate(url)
        return folder is not None and name is not None and name in folder.pages and url != folder.url_of(name)

    def _locate(self, url: str) -> tuple[Folder | None, str | None]:
        for root, folder in self._folders.items():
            if url.startswith(root):
                return folder, folder.locate(url[len(root) - 1 :])
        return None, None
