"""Exporters that suit records: fast JSON lines, CSV with every column, and text from pages that stays text."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any, cast

import orjson
from itemadapter import ItemAdapter, is_item
from scrapy.exporters import BaseItemExporter, CsvItemExporter, JsonItemExporter, JsonLinesItemExporter, XmlItemExporter
from scrapy.utils.python import is_listlike

from crawlerproj.errors import InputError
from crawlerproj.output.feed_files import FeedFile
from crawlerproj.records import Record
from crawlerproj.text import csv_cell, printable, printable_json

_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_DATACLASS
_CELL_OPTIONS = orjson.OPT_NON_STR_KEYS | orjson.OPT_PASSTHROUGH_DATACLASS
_NOT_IN_XML_NAME = re.compile(r"[^-.0-9A-Z_a-zÀ-ÖØ-öø-ÿΑ-ΡΣ-Ωα-ωА-яぁ-んァ-ヶ一-龥가-힣]|^(?=[-.0-9]|$)")

#: What to do with a character that a feed's encoding lacks: write it as JSON would.
_AS_JSON = "crawlerproj.json"
codecs.register_error(_AS_JSON, lambda error: (json.dumps(error.object[error.start : error.end])[1:-1], error.end))


class _Recoder(io.BufferedIOBase):
    """Takes UTF-8, and passes it on with no raw controls, in the feed's encoding and with one byte order mark."""

    def __init__(self, file: BytesIO, encoding: str, errors: str | None) -> None:
        self._file = file
        self._encoder = None if _is_utf8(encoding) else codecs.getincrementalencoder(encoding)(errors or _AS_JSON)
        self.write(b"")

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        safe = printable_json(data)
        self._file.write(self._encoder.encode(safe.decode()) if self._encoder else safe)
        return len(data)


class _Exporter(BaseItemExporter):
    """An exporter whose byte order mark and heading are written once, however many runs and workers share its file."""

    def __init__(self, file: BytesIO, **options: Any) -> None:
        self._feed = file if isinstance(file, FeedFile) else None
        self._feed_encoding = encoding = options.get("encoding") or "utf-8"
        is_shown = self._feed is None or self._feed.is_shown
        if not isinstance(self, XmlItemExporter) and (is_shown or not _is_utf8(encoding)):
            file = cast("BytesIO", _Recoder(file, encoding, options.pop("errors", None)))
            options["encoding"] = options.get("encoding") and "utf-8"
        super().__init__(file, **options)  # type: ignore[call-arg, arg-type]

    def start_exporting(self) -> None:
        super().start_exporting()
        if self._feed:
            self._feed.end_heading()


class JsonLine(bytes):
    """An item that another process has encoded with `json_line`."""


def json_line(item: Any) -> bytes | None:
    """Return what a plain JsonLinesExporter writes for an item, unless that takes more than orjson."""
    try:
        return orjson.dumps(item, option=_OPTIONS) if type(item) is dict else None
    except orjson.JSONEncodeError:
        return None


class JsonLinesExporter(_Exporter, JsonLinesItemExporter):
    def __init__(self, file: BytesIO, **options: Any) -> None:
        super().__init__(file, **options)
        self.is_plain = self.fields_to_export is None and bool(self.encoding)

    def export_item(self, item: Any) -> None:
        if type(item) is JsonLine:
            self.file.write(item)
            return
        if self.is_plain and type(item) is dict:
            try:
                self.file.write(orjson.dumps(item, default=self.encoder.default, option=_OPTIONS))
                return
            except orjson.JSONEncodeError:
                pass  # Scrapy's encoder takes more, such as huge numbers and keys that are not text.
        super().export_item(item)


class JsonExporter(_Exporter, JsonItemExporter):
    def __init__(self, file: BytesIO, **options: Any) -> None:
        super().__init__(file, **options)
        self.first_item = self._feed is None or self._feed.was_empty


class PlainXmlExporter(_Exporter, XmlItemExporter):
    pass


class PlainCsvExporter(_Exporter, CsvItemExporter):
    """Scrapy's rows, under one header. The first item's columns hold for all who add to the file."""

    _has_header = False

    def export_item(self, item: Any) -> None:
        if self.include_headers_line and not self._has_header and self._feed:
            self._has_header, is_chosen = True, bool(self.fields_to_export)
            fields = self.fields_to_export or list(ItemAdapter(item).field_names())
            self.csv_writer.writerow(columns := list(fields.values() if isinstance(fields, Mapping) else fields))
            self._feed.claim_heading()
            text = self._feed.head().decode(self._feed_encoding, "ignore").removeprefix("\ufeff")
            found = next(csv.reader(io.StringIO(text, newline=""), self.csv_writer.dialect), columns)
            if is_chosen and found != columns:
                raise InputError(f"{self._feed.name} has other columns than this feed: name another file")
            self.include_headers_line, self.fields_to_export = False, fields if is_chosen else found
            # Scrapy then warns of the fields that have no column.
            self._autodetected_fields = not is_chosen
        super().export_item(item)


class XmlExporter(PlainXmlExporter):
    """Scrapy's makes an element of any key, though a page chooses those of `meta`, and lets controls stand."""

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        return _for_xml(super().serialize_field(field, name, value))


class CsvExporter(_Exporter, CsvItemExporter):
    """Scrapy takes the columns from the first item, which may be a redirect with no title or links.

    Here they are fixed, unless the user names them, and a subclass's fields go in the column `other`.
    """

    def __init__(self, file: BytesIO, **options: Any) -> None:
        super().__init__(file, **options)
        self._has_all_fields = self.fields_to_export is None
        if self._has_all_fields:
            self.fields_to_export = [*Record.__annotations__, "other"]

    def start_exporting(self) -> None:
        if self.include_headers_line:
            self.include_headers_line = False
            self.csv_writer.writerow(self._columns())
        super().start_exporting()

    def export_item(self, item: Any) -> None:
        if self._has_all_fields:
            adapter, columns = ItemAdapter(item), list(self.fields_to_export or ())[:-1]
            fields = {name: _serialized(adapter.get_field_meta(name), value) for name, value in adapter.items()}
            other = {name: fields.pop(name) for name in list(fields) if name not in columns}
            item = fields | {"other": other or None}
        super().export_item(item)

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        value = _serialized(field, value)
        if not isinstance(value, str | bytes) and (isinstance(value, Iterable) or is_item(value)):
            value = printable_json(orjson.dumps(value, default=_for_json_cell, option=_CELL_OPTIONS))
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        return csv_cell(value, keep="\n") if isinstance(value, str) else value

    def _columns(self) -> list[str]:
        """Return the header, which must be that of the rows that are already in the file."""
        fields = self.fields_to_export or ()
        columns = list(fields.values() if isinstance(fields, Mapping) else fields)
        text = self._feed.head().decode(self._feed_encoding, "ignore") if self._feed else ""
        line, is_whole, _ = text.removeprefix("\ufeff").partition("\n")
        found = next(csv.reader([line.partition("\r")[0]], self.csv_writer.dialect))
        if self._has_all_fields and found[:1] == ["url"] and found[-1] == "other":
            # Another version's. Fields that it lacked go in `other`.
            self.fields_to_export = columns = found
        if found != columns and (is_whole or not "".join(columns).startswith("".join(found))):
            raise InputError(f"{self._feed and self._feed.name} has other columns than this feed: name another file")
        return columns


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name == "utf-8"


def _serialized(field: Mapping[str, Any], value: Any) -> Any:
    return field["serializer"](value) if "serializer" in field else value


def _for_json_cell(value: Any) -> Any:
    if is_item(value):
        value = ItemAdapter(value)
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, set | frozenset) else str(value)


def _for_xml(value: Any) -> Any:
    if not isinstance(value, dict | str) and is_item(value):
        value = ItemAdapter(value)
    if hasattr(value, "items"):
        return {_NOT_IN_XML_NAME.sub("_", str(key)): _for_xml(each) for key, each in value.items()}
    if is_listlike(value):
        return map(_for_xml, value)
    return printable(str(value), keep="\t\n")
