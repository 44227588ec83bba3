"""TEXT_STORE: each record's text as a file, in a tree that mirrors the sites."""

import asyncio
import hashlib
import re
import tempfile
import unicodedata
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote, unquote

from crawlerproj.errors import InputError, OutputError

#: In bytes. File systems take 255 for a name, and macOS 1,024 for a path.
_MAX_NAME, _MAX_PATH = 200, 700
_UNSAFE = re.compile(r"^\.|[^\w.,=+@()~-]")
_HASHED = re.compile(r"~[0-9a-f]{16}$")


class TextStore:
    def __init__(self, folder: str) -> None:
        if "://" in folder:
            raise InputError(f"TEXT_STORE must be a local folder, not {folder}")
        self._folder = Path(folder).expanduser()
        self._waiting: list[tuple[str, str]] = []
        self._ignores_case = False

    async def open(self) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, prefix="probe") as probe:
                self._ignores_case = (self._folder / Path(probe.name).name.upper()).exists()
        except OSError as error:
            raise OutputError(f"cannot write to TEXT_STORE {self._folder}: {error.strerror}") from None

    def add(self, record: dict[str, Any]) -> None:
        if isinstance(url := record.get("url"), str) and isinstance(text := record.get("text"), str):
            self._waiting.append((url, text))

    async def flush(self) -> None:
        if pages := self._waiting[:]:
            await asyncio.to_thread(self._write, pages)
            del self._waiting[: len(pages)]

    async def close(self) -> None:
        pass

    def _write(self, pages: list[tuple[str, str]]) -> None:
        for url, text in pages:
            path = self._folder / file_of(url, ignores_case=self._ignores_case)
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode(errors="replace"))
            except OSError as error:
                raise OutputError(f"cannot write {path}: {error.strerror}") from None


def file_of(url: str, *, ignores_case: bool = False) -> PurePath:
    """Return a relative path that is this URL's alone. It depends on no other URL, so workers need not agree."""

    def name(part: str, *, is_taken: bool = False) -> str:
        """Return a part of the URL, decoded. If another part could have that name, a digest follows."""
        decoded = unquote(part)
        safe = _UNSAFE.sub("_", unicodedata.normalize("NFC", decoded)).encode()[:_MAX_NAME].decode(errors="ignore")
        is_taken = is_taken or _HASHED.search(safe) is not None or (ignores_case and safe != safe.upper().lower())
        if safe and quote(safe, safe=",=+@()") == part and not is_taken:
            return safe
        return f"{safe}~{hashlib.sha256(part.encode()).hexdigest()[:16]}"

    scheme, _, rest = url.partition("://")
    host, _, target = rest.partition("/")
    # No host has an `@`.
    site = name(host.replace(":", "@") + ("" if scheme == "https" else f"@{scheme}"))
    path, mark, query = target.partition("?")
    *folders, last = path.split("/")
    folders = [name(folder, is_taken=folder.endswith(".md")) for folder in folders]
    leaf = name(last + mark + query, is_taken=last == "index") if last or mark else "index"
    file = PurePath(site, *folders, f"{leaf}.md")
    return file if len(bytes(file)) <= _MAX_PATH else PurePath(site, f"{name(target)}.md")
