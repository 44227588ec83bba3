"""Exporters that suit records: fast JSON lines, and CSV with every column and no formulas."""

from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any

import orjson
from itemadapter import ItemAdapter
from scrapy.exporters import CsvItemExporter, JsonLinesItemExporter

from crawlerproj.records import Record

_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_DATACLASS


class JsonLinesExporter(JsonLinesItemExporter):
    def __init__(self, file: BytesIO, **options: Any) -> None:
        super().__init__(file, **options)
        self._is_plain = self.fields_to_export is None and (self.encoding or "").lower() in ("utf-8", "utf8")

    def export_item(self, item: Any) -> None:
        if self._is_plain and type(item) is dict:
            try:
                self.file.write(orjson.dumps(item, default=self.encoder.default, option=_OPTIONS))
                return
            except orjson.JSONEncodeError:
                pass  # Scrapy's encoder takes more, such as huge numbers and keys that are not text.
        super().export_item(item)


class CsvExporter(CsvItemExporter):
    """Scrapy takes the columns from the first item, which may be a redirect with no title or links.

    Here they are fixed, unless the user names them, and a subclass's fields go in the column `other`.
    """

    def __init__(self, file: BytesIO, **options: Any) -> None:
        options.setdefault("include_headers_line", getattr(file, "was_empty", True))
        super().__init__(file, **options)
        self._has_all_fields = self.fields_to_export is None
        if self._has_all_fields:
            self.fields_to_export = [*Record.__annotations__, "other"]

    def export_item(self, item: Any) -> None:
        if self._has_all_fields:
            fields = ItemAdapter(item).asdict()
            other = {name: fields.pop(name) for name in list(fields) if name not in Record.__annotations__}
            item = fields | {"other": other or None}
        super().export_item(item)

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        if "serializer" in field:
            value = field["serializer"](value)
        if isinstance(value, Iterable) and not isinstance(value, str | bytes):
            return orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS).decode()
        # A spreadsheet would run it.
        return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r")) else value
