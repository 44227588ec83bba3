"""Wherever a feed is cut, the records before the cut are kept, and no part of the next."""

import io

import pytest

from crawlerproj.output.exporters import CsvExporter, JsonExporter, JsonLinesExporter, XmlExporter
from crawlerproj.output.feed_framing import COMPRESSIONS, Compressed, Csv, Json, JsonLines, Xml
from tests.extensions.test_feed_formats import MODULES, parsed

KINDS = {
    "jsonl": (JsonLinesExporter, JsonLines),
    "csv": (CsvExporter, Csv),
    "json": (JsonExporter, Json),
    "xml": (XmlExporter, Xml),
}
RECORDS = [{"url": str(n), "title": 'é",\n{\n]</item>\n', "meta": {"item": "x"}, "links": [{}]} for n in range(3)]


def written(form, indent=0):
    """Return a feed that is not closed, where each record ends, and its framing."""
    file, ends = io.BytesIO(), []
    exporter = KINDS[form][0](file, encoding="utf-8", indent=indent)
    exporter.start_exporting()
    for record in RECORDS:
        exporter.export_item(record)
        ends.append(file.tell())
    return file.getvalue(), ends, KINDS[form][1]({"encoding": "utf-8", "indent": indent, "item_export_kwargs": {}})


def repaired(framing, data):
    keep, addition = framing.repair(data, 0)
    return data[:keep] + addition


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("form", KINDS)
def test_every_prefix(form, indent):
    data, ends, framing = written(form, indent)
    for size in range(len(data) + 1):
        whole = repaired(framing, data[:size])
        found = parsed(whole + getattr(framing, "closer", b""), form) if whole else []
        # A JSON line is whole without its line end.
        count = sum(end - (form == "jsonl") <= size for end in ends)
        assert [(each["url"], each["title"]) for each in found] == [(r["url"], r["title"]) for r in RECORDS[:count]]


@pytest.mark.parametrize("packing", COMPRESSIONS)
def test_every_prefix_of_a_compressed_feed(packing):
    data, ends, inner = written("jsonl")
    framing = Compressed(inner, COMPRESSIONS[packing])
    first, second = framing.pack(data[: ends[0]]), framing.pack(data[ends[0] :])
    for size in range(len(first), len(first + second) + 1):
        assert MODULES[packing].decompress(repaired(framing, (first + second)[:size])) in [data[:end] for end in ends]
    assert repaired(framing, first + second) == first + second
