import bz2
import csv
import gzip
import io
import lzma
import os
import threading
import zipfile
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.errors import InputError
from crawlerproj.seeds import text_files
from crawlerproj.seeds.seed_list import SeedList
from tests.seeds.fuzzing import fuzz

URLS = ["https://a.test/", "https://xn--bcher-kva.test/", "https://c.test/"]
PLAIN = "a.test\nbücher.test\nc.test\n"
TABLE = "rank,domain\n1,a.test\n2,bücher.test\n3,c.test\n"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def opened(path, column=None):
    return closing(SeedList(str(path), column, lambda line, reason: pytest.fail(reason)))


def urls_of(seeds):
    return [seed.url for batch in seeds.batches() for seed in batch]


@pytest.fixture
def read(tmp_path):
    """Gives a list's URLs, and the reason for each bad line."""

    def read(content, column=None, name="list.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        bad = []
        with closing(SeedList(str(tmp_path / name), column, lambda *row: bad.append(row))) as seeds:
            urls = urls_of(seeds)
            assert (len(bad), seeds.fraction_read) == (len(dict(bad)), 1)
        return urls, dict(bad)

    return read


FORMS = {
    "plain": PLAIN,
    "no last line end": PLAIN.strip(),
    "untidy": "\n  A.Test. \n\n\tBÜCHER.test\u00a0\n \nhttps://c.test\n\x1a",
    "comments": "# mine\na.test  # the first\n// b.test\n; d.test\nbücher.test\n  #e.test\nc.test\n",
    "pasted from code": "```\n\"a.test\",\n'bücher.test',\n<https://c.test/>\n```\n",
    "a title and a header": "Exported from tool.example\n\nDomain name\n" + PLAIN,
    "crlf": TABLE.replace("\n", "\r\n"),
    "cr": TABLE.replace("\n", "\r"),
    **{name: TABLE.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")},
    **{f"separator {each!r}": TABLE.replace(",", each) for each in (";", "\t", "|", "   ", ", ", "; ")},
    "no header": TABLE.partition("\n")[2],
    "a title with separators": "Top sites; all, by rank\n,\n" + TABLE,
    "excel": 'sep=;\nMy list;;\n;;\n"Rang";"Seite";"Anteil"\n1;a.test;1,5\n#NV;bücher.test;2,5\n#N/A;c.test;3,5\n;;\n',
    "quoted cells": 'note,site\n"one, two",a.test\n"three\n4,d.test\n# ""five""",bücher.test\n,"c.test"\n',
    "a stray quote": 'domain,note\na.test,"5 inch\nbücher.test,x\nc.test,y\n',
    "ragged": "domain,note\na.test\nbücher.test,x\nc.test\n",
    "beside addresses": "0.0.0.0 a.test\n0.0.0.0 bücher.test\n0.0.0.0 c.test\n",
    "beside e-mail": "me@x.test,a.test\nyou@x.test,bücher.test\n,c.test\n",
    "the same names twice": "idn,ascii\na.test,a.test\nbücher.test,xn--bcher-kva.test\nc.test,c.test\n",
    "urls and titles": "https://a.test/,The first\nhttps://bücher.test/,Books\nhttps://c.test/,The third\n",
    "gzip": gzip.compress(TABLE.encode("utf-16"), mtime=0),
    "bzip2": bz2.compress(TABLE.encode()),
    "xz": lzma.compress(TABLE.encode()),
    "zip": zipped({"top/": "", "top/1m.csv": TABLE, "__MACOSX/top/._1m.csv": "x", "README.txt": "x.test"}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("chunk", [7, text_files.CHUNK_BYTES])
def test_every_form_gives_the_same_seeds(read, monkeypatch, form, chunk):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", chunk)
    assert read(FORMS[form]) == (URLS, {})


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("cp1250", "żółć.pl čaj.com"),
        ("cp1251", "пример.рф сайт.com"),
        ("cp1252", "café.fr señor.com blåbærøl.no"),
        ("cp1253", "παράδειγμα.gr"),
        ("cp1254", "şişli.com.tr"),
        ("cp932", "例え.jp"),
    ],
)
def test_the_names_tell_the_code_page(read, page, names):
    text = "\n".join(["plain.test", *names.split()])
    assert read(text.encode(page)) == (read(text)[0], {})


def test_a_code_page_that_cannot_be_told_is_not_guessed(read):
    urls, bad = read("a.test\nпример.com\n".encode("cp1251"))
    assert urls == ["https://a.test/"]
    assert "save the list as UTF-8" in bad[2]


def test_separators_inside_urls_stay_there(read):
    urls = ["https://a.test/x,y", "https://a.test/@1,2,3;z", "https://a.test/x,z", "https://a.test/"]
    assert read("\n".join(urls)) == (urls, {})
    assert read("https://a.test/a b.pdf\nb.test\nc.test")[0][0] == "https://a.test/a%20b.pdf"


def test_a_url_is_never_cut_short_in_silence(read):
    urls, bad = read('n,url\n1,"https://a.test/x,y"\n2,https://a.test/x,z\n3,b.test,note\n4,c.test\n5,d.test\n')
    assert (urls[:2], list(bad)) == (["https://a.test/x,y", "https://b.test/"], [3])
    assert read("url\nhttps://a.test/x,1\n", name="list.csv") == (["https://a.test/x,1"], {})


def test_a_separator_in_every_url_needs_a_word_from_the_user(read):
    text = "https://a.test/x,1\nhttps://a.test/y,2\n"
    with pytest.raises(InputError, match=r"ambiguous.*line 1.*column=1 or -a column=line"):
        read(text)
    assert read(text, "line")[0] == text.split()
    assert read(text, "1")[0] == read(text, name="list.csv")[0] == ["https://a.test/x", "https://a.test/y"]


@pytest.mark.parametrize("column", ["Ziel", " ziel ", "2"])
@pytest.mark.parametrize("heading", ["Title\nQuelle,Ziel", "# Quelle,Ziel"])
def test_a_column_is_named_by_header_or_number(read, heading, column):
    assert read(f"{heading}\nx.test,a.test\ny.test,bücher.test\nz.test,c.test\n", column) == (URLS, {})


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("exa mple.com\na.test\n\n???\nftp://x.test/\nbücher.test\n#N/A\nc.test\n42", [1, 4, 5, 7, 9]),
        ("domain\nnonsense\n" + PLAIN, [2]),
        ('rank,name\n0,none\n"1\n",a.test\n2,\n3\n4,bücher.test\n5,c.test\n', [2, 5, 6]),
        ("a.test\n" + "x" * 1_000_000 + "\nbücher.test\nbad\nc.test", [2, 4]),
    ],
    ids=["plain", "under a header", "table", "a very long line"],
)
def test_bad_rows_are_reported_with_their_lines(read, content, lines):
    urls, bad = read(content)
    assert (urls, list(bad)) == (URLS, lines)


def test_a_list_may_start_with_many_bad_rows(read):
    urls, bad = read("ftp://x.test/\n" * 1000 + PLAIN)
    assert (urls, len(bad)) == (URLS, 1000)


REFUSED = {
    "is empty$": ("\ufeff\n \n", None),
    "empty, apart from comments": ("# a.test\n", None),
    "holds no URLs or domains.*'rank,domain'": ("rank,domain\n", None),
    r"columns 1 \('from'\) and 2 \('to'\).*-a column=": ("from,to\na.test,b.test\n", None),
    "no column named 'site'.*'rank', 'domain'": (TABLE, "site"),
    "no header, so give a number": (PLAIN, "site"),
    "no column 3: it has 2": (TABLE, "3"),
    "no column 0": (TABLE, "0"),
    "column 'rank'.*holds no URLs": (TABLE, "rank"),
    "2 columns named 'url'": ("url,url\na.test,b.test\n", "url"),
    "holds 2 files": (zipped({"a.txt": PLAIN, "b.txt": PLAIN}), None),
    "no list in it": (zipped({}), None),
    "save it as CSV": (zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), None),
    "is not text": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", None),
    "damaged or cut short": (gzip.compress("".join(f"{n}.test\n" for n in range(50_000)).encode())[:-99], None),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_read_names_the_cause(read, message):
    with pytest.raises(InputError, match=message):
        read(*REFUSED[message])


def test_a_missing_file_and_a_folder_are_errors(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        opened(tmp_path / "none")
    with pytest.raises(InputError, match="Is a directory"):
        opened(tmp_path)


def test_identity_follows_content_and_column_not_name(tmp_path):
    def identity(name, middle, column):
        (tmp_path / name).write_text("a.test,b.test\n" * 9000 + middle + "a.test,b.test\n" * 9000)
        with opened(tmp_path / name, column) as seeds:
            return seeds.identity

    same = identity("one", "c.test,d.test\n", "1")
    assert same == identity("two", "c.test,d.test\n", "1")
    assert same not in (identity("one", "e.test,d.test\n", "1"), identity("one", "c.test,d.test\n", "2"))


def test_a_pipe_gives_its_seeds_before_it_ends():
    reading, writing = os.pipe()
    os.write(writing, PLAIN.encode())
    with opened(f"/dev/fd/{reading}") as seeds:
        batches = seeds.batches()
        assert [seed.url for seed in next(batches)] == URLS
        os.write(writing, b"d.test")
        os.close(writing)
        assert [seed.host for batch in batches for seed in batch] == ["d.test"]
        assert seeds.fraction_read is None
    os.close(reading)


@pytest.mark.parametrize("form", ["gzip", "zip"])
def test_an_archive_can_come_through_a_pipe(tmp_path, form):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[FORMS[form]]).start()
    with opened(tmp_path / "pipe") as seeds:
        assert urls_of(seeds) == URLS


@fuzz
@given(
    notes=st.lists(st.text('ab ,;|\t"\n', max_size=8), min_size=1, max_size=12),
    separator=st.sampled_from(",;|\t"),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_writes_is_read(read, notes, separator, encoding, quoting):
    text = io.StringIO()
    rows = [[number, note, f"https://site.test/{number}", note] for number, note in enumerate(notes)]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([["n", "note", "page", "more"], *rows])
    assert read(text.getvalue().encode(encoding)) == ([row[2] for row in rows], {})


@fuzz
@given(
    st.lists(st.sampled_from([b"a.test", b"url", b"http://", *(bytes([b]) for b in b'\n\n\r,; \t"#\0\xff\xfe1')])),
    st.sampled_from([None, "1", "2", "url", "line"]),
)
def test_any_bytes_give_seeds_or_a_one_line_error(read, parts, column):
    try:
        outcome = read(b"".join(parts), column)[0]
    except InputError as error:
        outcome = "\n" not in str(error)
    assert outcome
