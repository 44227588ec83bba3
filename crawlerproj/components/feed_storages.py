"""Scrapy's feed storages for files and stdout, made safe for a crawl that is killed and resumed."""

import fcntl
import itertools
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from scrapy import Spider
from scrapy.extensions.feedexport import FileFeedStorage, StdoutFeedStorage

from crawlerproj.components.context import worker_of
from crawlerproj.components.feed_files import FeedFile
from crawlerproj.errors import OutputError
from crawlerproj.options import uses_redis

logger = logging.getLogger(__name__)

LINE_FORMATS = frozenset({"jsonlines", "jsonl", "jl", "ndjson"})
#: Formats that are one document, and so cannot be added to.
WHOLE_FORMATS = frozenset({"json", "xml"})


class FileStorage(FileFeedStorage):
    file: FeedFile | None = None

    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        super().__init__(uri, feed_options=feed_options)
        self._options = feed_options or {}

    def open(self, spider: Spider) -> IO[bytes]:
        path = Path(self.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        if not worker_of(spider.crawler).joined.membership.created and path.is_file() and path.stat().st_size:
            self._spare(path, is_shared=uses_redis(spider.settings))
        # Holding a pipe open for reading too would hide that its reader has gone.
        access = os.O_RDWR if path.is_file() or not path.exists() else os.O_WRONLY
        flags = access | os.O_CREAT | os.O_APPEND | (os.O_TRUNC if self.write_mode == "wb" else 0)
        self.file = FeedFile(os.open(path, flags, 0o666), holds_lines=_holds_lines(self._options))
        return cast("IO[bytes]", self.file)

    def _spare(self, path: Path, *, is_shared: bool) -> None:
        """Keep records that a crawl under way has acknowledged, and so will not write again."""
        if self.write_mode == "ab" and self._options.get("format") not in WHOLE_FORMATS:
            return
        if _holds_lines(self._options) and not is_shared:
            self.write_mode = "ab"
            logger.warning("The crawl resumes, so %s is added to and not overwritten", path)
        else:
            kept = next(name for number in itertools.count(1) if not (name := Path(f"{path}.{number}")).exists())
            path.rename(kept)
            logger.warning("%s may hold records of this crawl, and is kept as %s", path, kept)


class StdoutStorage(StdoutFeedStorage):
    file: FeedFile | None = None

    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        # Not Scrapy's, which takes `sys.stdout` though LOG_STDOUT may have replaced that.
        self._options = feed_options or {}

    def open(self, spider: Spider) -> IO[bytes]:
        if sys.__stdout__ is None:
            raise OutputError("stdout is closed")
        descriptor = sys.__stdout__.fileno()
        path = Path(f"/dev/fd/{descriptor}")
        if _holds_lines(self._options) and path.is_file() and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND:
            # After `>>`, which gives no right to read the last line.
            with suppress(OSError):
                self.file = FeedFile(os.open(path, os.O_RDWR | os.O_APPEND), holds_lines=True)
        self.file = self.file or FeedFile(os.dup(descriptor))
        return cast("IO[bytes]", self.file)

    def store(self, file: IO[bytes]) -> None:
        file.close()


def _holds_lines(options: dict[str, Any]) -> bool:
    is_plain = "postprocessing" not in options and (options.get("encoding") or "utf-8").lower() in ("utf-8", "utf8")
    return is_plain and options.get("format") in LINE_FORMATS
