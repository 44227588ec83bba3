"""Reading an archive with warcio, and checking that its files are whole and agree with their indexes."""

import gzip
import json
from pathlib import Path
from typing import Any, NamedTuple

from warcio.archiveiterator import ArchiveIterator


class Archived(NamedTuple):
    file: str
    offset: int
    kind: str
    url: str | None
    warc: Any
    http: Any
    body: bytes


def read_warc(path: Path) -> list[Archived]:
    gzip.decompress(path.read_bytes())  # warcio passes over a last record that is cut short.
    found = []
    with path.open("rb") as file:
        records = ArchiveIterator(file, check_digests="raise")
        for record in records:
            body, fields = record.raw_stream.read(), record.rec_headers
            assert fields.protocol == "WARC/1.1"
            assert record.digest_checker.passed or record.rec_type == "revisit"
            place = path.name, records.get_record_offset()
            found.append(
                Archived(*place, record.rec_type, fields["WARC-Target-URI"], fields, record.http_headers, body)
            )
    return found


def read_archive(folder: Path) -> list[Archived]:
    warcs, found = sorted(folder.glob("*.warc.gz")), []
    assert len(list(folder.iterdir())) == 2 * len(warcs)
    for path in warcs:
        info, *records = read_warc(path)
        assert (info.kind, info.warc["WARC-Filename"]) == ("warcinfo", path.name)
        requests, answers = records[::2], records[1::2]
        assert [it.warc["WARC-Concurrent-To"] for it in requests] == [it.warc["WARC-Record-ID"] for it in answers]
        lines = path.with_name(path.name.replace(".warc.gz", ".cdxj")).read_text().splitlines()
        assert lines == sorted(lines)
        entries = [json.loads(line.split(" ", 2)[2]) for line in lines]
        indexed = sorted((entry["filename"], int(entry["offset"]), entry["url"]) for entry in entries)
        assert indexed == [(it.file, it.offset, it.url) for it in answers]
        found += records
    return found


def answers_by_url(records: list[Archived]) -> dict[str, Archived]:
    return {record.url: record for record in records if record.kind != "request"}
