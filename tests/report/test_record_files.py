import codecs
import gzip
import json

import pytest

from crawlerproj.errors import InputError
from crawlerproj.report.record_files import RecordFile
from tests.report.records import page, record

RECORDS = [page("/", "/a", "/b", title="Bücher \u2028 über"), record("/a", 404), record("/b")]
LINES = [json.dumps(each, ensure_ascii=False).encode() for each in RECORDS]
CLEAN = b"\n".join(LINES) + b"\n"


def read(tmp_path, content):
    (tmp_path / "records").write_bytes(content)
    file = RecordFile(str(tmp_path / "records"))
    return list(file), file.warning()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b"404", b"404.0").replace(b"200", b'"200"'),
        CLEAN.replace(b"\n", b"\r\n\r\n"),
        b"".join(codecs.BOM_UTF8 + line + b"\n" for line in LINES),
        CLEAN.decode().encode("utf-16"),
        gzip.compress(CLEAN),
        b'{"name": "A product", "url": "https://site.test/a", "status": "sold"}\n' + CLEAN + b"[1]\nnull\n",
    ],
    ids=["clean", "no last newline", "CR", "statuses", "CRLF and blank lines", "BOMs", "UTF-16", "gzip", "other items"],
)
def test_records_are_read_however_they_were_saved(tmp_path, content):
    assert read(tmp_path, content) == (RECORDS, None)


def test_a_file_torn_at_any_byte_gives_its_whole_records_and_says_so(tmp_path):
    for length in range(1, len(LINES[0])):
        for whole, records in ((b"", []), (CLEAN, RECORDS)):
            found, warning = read(tmp_path, whole + LINES[0][:length])
            assert found == records
            assert "cut short" in warning


def test_a_record_that_follows_a_torn_one_on_its_line_is_kept(tmp_path):
    found, warning = read(tmp_path, LINES[0][:-20] + CLEAN)
    assert found == RECORDS
    assert "line 1" in warning


def test_a_record_with_no_outcome_is_not_passed_over_in_silence(tmp_path):
    found, warning = read(tmp_path, CLEAN.replace(b"404", b'"n/a"'))
    assert found == [RECORDS[0], RECORDS[2]]
    assert "line 2" in warning


def test_a_gzip_file_that_is_cut_off_gives_what_it_has(tmp_path):
    found, warning = read(tmp_path, gzip.compress(CLEAN)[:-8])
    assert found == RECORDS
    assert "cut short" in warning


def test_an_idle_workers_empty_file_is_fine(tmp_path):
    assert read(tmp_path, b"") == ([], None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"url,status\nhttps://site.test/,200\n", "not a file of records"),
        (b"<html></html>", "not a file of records"),
        (bytes(range(256)) * 4, "not a file of records"),
        (b'{"name": "A product"}\n', "not a file of records"),
        (b"[\n" + b",\n".join(LINES) + b"\n]", "one JSON document"),
        (json.dumps(RECORDS[1], indent=1).encode(), "one JSON document"),
        (b'{"summary": {},\n"problems": [\n' + LINES[1] + b"\n]}", "one JSON document"),
        (b"\x1f\x8b but no gzip", "cannot read"),
    ],
)
def test_a_file_that_is_not_records_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
