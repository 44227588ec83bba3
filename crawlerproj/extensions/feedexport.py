"""The extension that writes feeds, and lets the worker know when their records are safe."""

import codecs
import lzma
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, NotConfigured
from scrapy.exporters import CsvItemExporter, JsonItemExporter, JsonLinesItemExporter, XmlItemExporter
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, ItemFilter
from scrapy.utils.misc import load_object

from crawlerproj.config import is_kept
from crawlerproj.errors import FatalError, InputError, OutputError
from crawlerproj.extensions.feed_storages import FRAMING, FileStorage, StdoutStorage
from crawlerproj.output.exporters import (
    CsvExporter,
    JsonExporter,
    JsonLinesExporter,
    PlainCsvExporter,
    PlainXmlExporter,
    XmlExporter,
)
from crawlerproj.output.feed_files import FeedFile
from crawlerproj.output.feed_framing import COMPRESSIONS, Compressed, Csv, Document, Framing, Json, JsonLines, Xml
from crawlerproj.urls import without_credentials
from crawlerproj.worker.work import current_work, described
from crawlerproj.worker.worker import Worker

_REPLACED: dict[type, Any] = {JsonItemExporter: JsonExporter, XmlItemExporter: XmlExporter}
#: These write a plain spider's items as Scrapy does.
_REPLACED_IF_PLAIN = _REPLACED | {XmlItemExporter: PlainXmlExporter, CsvItemExporter: PlainCsvExporter}
_FRAMINGS: dict[type, type[Framing]] = {
    JsonLinesItemExporter: JsonLines,
    CsvExporter: Csv,
    JsonExporter: Json,
    PlainCsvExporter: Csv,
    PlainXmlExporter: Xml,
}


class Feeds(FeedExporter):
    """Scrapy's feed exporter, which by itself never flushes and only logs its failures."""

    def __init__(self, crawler: Crawler) -> None:
        try:
            super().__init__(crawler)
        except NotConfigured:
            if not self.feeds:
                raise
            raise InputError("a feed has an unknown format or scheme, or lacks what it needs; see above") from None
        self.worker = Worker.of(crawler)
        replaced = _REPLACED if self.worker.arguments else _REPLACED_IF_PLAIN
        self.exporters = {name: replaced.get(exporter, exporter) for name, exporter in self.exporters.items()}
        for uri, options in self.feeds.items():
            self._prepare(uri, options)
        self.worker.flushes.append(self._flush)
        #: Feeds that were written to since the last flush. One that has filled its batch is no longer among `slots`.
        self._unflushed: dict[FeedSlot, None] = {}

    def open_spider(self, spider: Spider) -> None:
        if self.worker.error:
            return
        try:
            if not self.worker.was_finished:
                super().open_spider(spider)
            for slot in self.slots:
                # Now, so that a feed that cannot be written stops the crawl before its first request.
                slot.start_exporting()
                # A document that is carried on must be closed, even if it gets no more records.
                slot.store_empty |= isinstance(slot.file, FeedFile) and not slot.file.was_empty
            if not self.worker.joined.membership.created:
                self._mend_earlier_files(spider)
        except Exception as error:
            kind = InputError if isinstance(error, InputError) else OutputError
            self.worker.fail(kind(f"cannot write records: {_cause(error)}"))
            for slot in self.slots:
                if isinstance(slot.storage, FileStorage | StdoutStorage) and slot.storage.file:
                    slot.storage.file.abandon()
            self.slots = []
            raise CloseSpider("error") from None

    @property
    def takes_json_lines(self) -> bool:
        """Whether no feed needs more of an item than its `json_line`. A subclass of an exporter or a filter might."""
        return all(
            type(slot.exporter) is JsonLinesExporter
            and slot.exporter.is_plain
            and type(slot.filter) is ItemFilter
            and not slot.filter.item_classes
            for slot in self.slots
        )

    def item_scraped(self, item: Any, spider: Spider) -> None:
        self._unflushed.update(dict.fromkeys(self.slots))
        try:
            super().item_scraped(item, spider)
        except Exception as error:
            if self.worker.arguments or isinstance(error, OSError | FatalError):
                self.worker.fail(OutputError(f"cannot write a record: {_cause(error)}"))
                return
            # It is the item's fault, and a crawl that stopped here would do so on every resume.
            self.worker.late_error = OutputError(f"a feed could not write an item: {_cause(error)}")
            if work := current_work():
                work.fail("failed", f"a feed raised {described(error)}")
            raise

    async def close_spider(self, spider: Spider) -> None:
        await super().close_spider(spider)
        if any(name.startswith("feedexport/failed_count") for name in self.crawler.stats.get_stats()):
            self.worker.fail(OutputError("a feed could not be stored; see above"))

    async def _flush(self) -> None:
        slots, self._unflushed = self._unflushed, {}
        for slot in slots:
            storage = slot.storage
            try:
                if not isinstance(storage, FileStorage | StdoutStorage):
                    continue
                if storage.file and not storage.file.closed:
                    await storage.file.drain()
            except OSError as error:
                raise OutputError(f"cannot write records to {slot.uri.removesuffix(':')}: {_cause(error)}") from error

    def _prepare(self, uri: str, options: dict[str, Any]) -> None:
        """Give a feed its framing. Refuse one that would lose records which a resumed crawl does not write again."""
        if options["format"] in COMPRESSIONS:
            options["postprocessing"] = [COMPRESSIONS[options["format"]].plugin]
            options["format"] = Path(uri).with_suffix("").suffix.removeprefix(".")
            if options["format"] not in self.exporters.keys() - COMPRESSIONS:
                raise InputError(f"the name {uri} does not say what is compressed, as records.jsonl.gz does")
        storage = self._storage_class(uri)
        framing = _framing_of(self.exporters[options["format"]], options)
        if issubclass(storage, FileStorage):
            path = Path(storage(uri).path)
            is_usable = not isinstance(framing, Document) or path.is_file() or not path.exists()
        else:
            is_usable = issubclass(storage, StdoutStorage) and not isinstance(framing, Document)
        if framing and is_usable:
            options[FRAMING] = framing
            options.pop("postprocessing", None)
        elif is_kept(self.settings) and options.get("resumable", True):
            feed = f"the {options['format']} feed {without_credentials(uri).removesuffix(':')}"
            if self.worker.arguments:
                raise InputError(
                    f"{feed} would not be whole after a crash: with JOBDIR or Redis write JSON lines or CSV to a file, "
                    'or give it "resumable": false in FEEDS'
                )
            self.worker.warn_once(
                uri, f'A crash can lose items of {feed}; "resumable": false in FEEDS says that you know'
            )

    def _mend_earlier_files(self, spider: Spider) -> None:
        in_use = {slot.storage.path for slot in self.slots if isinstance(slot.storage, FileStorage)}
        for uri, options in self.feeds.items():
            if issubclass(self._storage_class(uri), FileStorage):
                FileStorage(uri, feed_options=options).mend_earlier_files(spider, in_use)

    def _storage_class(self, uri: str) -> type:
        return self.storages.get(urlparse(uri).scheme, self.storages["file"])


def _framing_of(exporter: type, options: dict[str, Any]) -> Framing | None:
    """Return what finds the end of a feed's whole records, where anything can."""
    kind = next((kind for base, kind in _FRAMINGS.items() if issubclass(exporter, base)), None)
    try:
        has_plain_line_ends = "\n".encode(options["encoding"] or "utf-8").removeprefix(codecs.BOM_UTF8) == b"\n"
    except LookupError:
        raise InputError(f"a feed has the unknown encoding {options['encoding']!r}") from None
    plugins = [load_object(plugin) for plugin in options.get("postprocessing") or ()]
    if kind is None or not has_plain_line_ends:
        return None
    if issubclass(kind, Document) and (plugins or options["indent"] is None):
        return None
    if not plugins:
        return kind(options)
    compression = next((each for each in COMPRESSIONS.values() if [each.plugin] == plugins), None)
    can_be_joined = options.get("lzma_format") in (None, lzma.FORMAT_XZ)
    return Compressed(kind(options), compression) if compression and can_be_joined else None


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, FatalError) else repr(error)
