"""Scrapy's feed storages for files and stdout, made safe for a crawl that is killed and resumed."""

import fcntl
import glob
import itertools
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, cast

from scrapy import Spider
from scrapy.extensions.feedexport import FileFeedStorage, StdoutFeedStorage

from crawlerproj.config import uses_redis
from crawlerproj.errors import InputError, OutputError
from crawlerproj.output.feed_files import FeedFile, locked, mapped, mend
from crawlerproj.output.feed_framing import Document, Framing
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)

#: The feed option in which `Feeds` leaves a feed's Framing, if it has one.
FRAMING = "_framing"
_APPEND = os.O_RDWR | os.O_APPEND
_PLACEHOLDER = re.compile(r"%\((\w+)\)[^a-zA-Z]*[a-zA-Z]")
_TIME = r"\d{4}-\d\d-\d\dT[\d.+-]+"
_VARYING = {"batch_id": r" *\d+", "batch_time": _TIME, "time": _TIME}


class FileStorage(FileFeedStorage):
    file: FeedFile | None = None

    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        super().__init__(uri, feed_options=feed_options)
        self._options = feed_options or {}
        self._framing: Framing | None = self._options.get(FRAMING)

    def open(self, spider: Spider) -> IO[bytes]:
        path = Path(self.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            # Holding a pipe open for reading too would hide that its reader has gone.
            descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
        else:
            with ExitStack() as stack:
                # Workers that start together must not both take a document, or set two files aside under one name.
                with suppress(PermissionError):
                    stack.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
                    stack.enter_context(locked(folder))
                descriptor = self._open_file(path, spider)
        self.file = FeedFile(descriptor, self.path, self._framing)
        return cast("IO[bytes]", self.file)

    def _open_file(self, path: Path, spider: Spider) -> int:
        descriptor = os.open(path, _APPEND | os.O_CREAT, 0o666)
        if self._make_ready(descriptor, spider):
            return descriptor
        os.close(descriptor)
        kept = next(name for number in itertools.count(1) if not (name := Path(f"{path}.{number}")).exists())
        path.rename(kept)
        logger.warning("%s may hold records of this or an earlier crawl, and is kept as %s", path, kept)
        return self._open_file(path, spider)

    def _make_ready(self, descriptor: int, spider: Spider) -> bool:
        """Prepare a file for more records if that can be done, losing none that a crawl under way has acknowledged."""
        resumes, overwrites = not Worker.of(spider.crawler).joined.membership.created, self.write_mode == "wb"
        framing = self._framing
        if isinstance(framing, Document) and not _claim(descriptor):
            if self._options["batch_item_count"]:
                return False
            raise InputError(f"another process is writing {self.path}, and only JSON lines and CSV can be shared")
        if overwrites and not resumes:
            os.ftruncate(descriptor, 0)
        if not os.fstat(descriptor).st_size:
            return True
        if isinstance(framing, Document):
            if goes_on := resumes and _is_unfinished(descriptor, framing):
                mend(descriptor, self.path, framing)
            return goes_on
        if resumes and (framing is None or (overwrites and uses_redis(spider.settings))):
            return False
        if overwrites:
            logger.warning("The crawl resumes, so %s is added to and not overwritten", self.path)
        return True

    def mend_earlier_files(self, spider: Spider, in_use: set[str]) -> None:
        """Make whole the other files of this URI: earlier batches, those of earlier times, and those set aside."""
        if self._framing is None:
            return
        for name in set(_files_like(self.path, spider)) - in_use:
            with suppress(FileNotFoundError, PermissionError), ExitStack() as stack:
                stack.callback(os.close, descriptor := os.open(name, _APPEND))
                if isinstance(self._framing, Document):
                    _close_document(descriptor, name, self._framing)
                else:
                    with locked(descriptor):
                        mend(descriptor, name, self._framing)


class StdoutStorage(StdoutFeedStorage):
    file: FeedFile | None = None

    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        # Not Scrapy's, which takes `sys.stdout` though LOG_STDOUT may have replaced that.
        self._framing: Framing | None = (feed_options or {}).get(FRAMING)

    def open(self, spider: Spider) -> IO[bytes]:
        if sys.__stdout__ is None:
            raise OutputError("stdout is closed")
        descriptor = sys.__stdout__.fileno()
        path = Path(f"/dev/fd/{descriptor}")
        if self._framing and path.is_file() and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND:
            # After `>>`, which gives no right to read the last record.
            with suppress(OSError):
                self.file = FeedFile(os.open(path, _APPEND), "stdout", self._framing)
        self.file = self.file or FeedFile(os.dup(descriptor), "stdout", self._framing)
        return cast("IO[bytes]", self.file)

    def store(self, file: IO[bytes]) -> None:
        file.close()


def _files_like(template: str, spider: Spider) -> Iterator[str]:
    wildcards = pattern = ""
    for index, part in enumerate(_PLACEHOLDER.split(template)):
        if index % 2 and not hasattr(spider, part):
            wildcards, pattern = wildcards + "*", pattern + _VARYING.get(part, "[^/]+")
        else:
            text = str(getattr(spider, part)) if index % 2 else part
            wildcards, pattern = wildcards + glob.escape(text), pattern + re.escape(text)
    for name in glob.iglob(wildcards.removesuffix("*") + "*"):  # noqa: PTH207 (Path.glob takes no absolute pattern)
        if re.fullmatch(rf"{pattern}(\.\d+)?", name) and Path(name).is_file():
            yield name


def _claim(descriptor: int) -> bool:
    """Take a document for as long as it is open, unless a live process has it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def _is_unfinished(descriptor: int, framing: Document) -> bool:
    if not os.fstat(descriptor).st_size:
        return True
    with mapped(descriptor) as data:
        return framing.is_unfinished(data)


def _close_document(descriptor: int, name: str, framing: Document) -> None:
    if _claim(descriptor) and _is_unfinished(descriptor, framing):
        mend(descriptor, name, framing)
        os.write(descriptor, (b"" if os.fstat(descriptor).st_size else framing.opener) + framing.closer)
