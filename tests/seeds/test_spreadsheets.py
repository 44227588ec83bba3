import io
import sys
import zipfile

import pytest
import xlsxwriter

from tests.support import cli
from tests.support.site import page

SETTINGS = {"ALLOW_PRIVATE_ADDRESSES": 1, "AUTOTHROTTLE_ENABLED": 0, "DOWNLOAD_DELAY": 0}


def xlsx(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if title == "hidden":
                sheet.hide()
    return file.getvalue()


def survey(content, *arguments, **options):
    arguments = ("-a", "seeds=-", "-a", "scope=page", *arguments)
    return cli.run("crawl", "links", *arguments, stdin=content, settings=SETTINGS, **options)


def test_every_sheet_is_read_or_named(serve):
    site = serve(lambda request: page())
    a, b, c, d, e = (site.url(path) for path in ("/a", "/b", "/c,1;2", "/d,3;4", "/e"))
    first = [["My list"], [], ["Rank", "Note", "Page"], [1, 'two\n"lines"\t', a], [2, "", "kaputt"], [3.5, True, b]]
    result = survey(xlsx(first=first, notes=[["Some words"]], empty=[], second=[[c], [], [d]], hidden=[[e]]))
    assert (result.code, sorted(result.by_url)) == (0, [a, b, c, d])
    hidden, notes, bad_row = (line for line in result.stderr.splitlines() if line.startswith("WARNING"))
    assert ("'hidden'" in hidden, "'notes'" in notes) == (True, True)
    assert ("line 5: 'kaputt'" in bad_row, "sheet 'first'" in bad_row) == (True, True)


def test_a_named_column_settles_what_is_ambiguous(serve):
    site = serve(lambda request: page())
    book = xlsx(moves=[["From", "To"], [site.url("/a"), site.url("/b")]], other=[["Site"], [site.url("/c")]])
    refused = survey(book)
    assert (refused.code, site.log, "sheet 'moves' of stdin is ambiguous" in refused.stderr) == (2, [], True)
    result = survey(book, "-a", "column=to")
    assert (list(result.by_url), "sheet 'other'" in result.stderr) == ([site.url("/b")], True)


def test_an_open_document_is_read(site):
    site.routes["/"] = page()
    cell = f'<table:table-cell office:value-type="string"><text:p>{site.url()}</text:p></table:table-cell>'
    table = f'<table:table table:name="List"><table:table-row>{cell}</table:table-row></table:table>'
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{table}</office:spreadsheet>")
    assert list(survey(file.getvalue()).by_url) == [site.url()]


def test_the_seed_command_loads_every_sheet(redis, tmp_path):
    (tmp_path / "list.xlsx").write_bytes(xlsx(one=[["a.test"]], two=[["b.test"]], notes=[["Words"]]))
    result = cli.run("seed", tmp_path / "list.xlsx", "--crawl", "c", settings={"REDIS_URL": redis.url})
    assert (result.code, "2 new" in result.stderr, "sheet 'notes'" in result.stderr) == (0, True, True)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (xlsx(list=[]), "is empty"),
        (xlsx(list=[["Words"]]), "holds no URLs"),
        (xlsx(list=[["a.test"]])[:-50], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "as a spreadsheet"),
    ],
    ids=range(4),
)
def test_what_cannot_be_read_gets_one_line(content, named):
    result = survey(content)
    assert (result.code, result.stderr.count("\n"), named in result.stderr) == (2, 1, True)


def test_without_the_extra_one_line_says_what_to_install():
    code = "import sys, scrapy.cmdline as c; sys.modules['python_calamine'] = None; c.execute()"
    result = survey(xlsx(list=[["a.test"]]), program=(sys.executable, "-c", code))
    assert (result.code, result.stderr.count("\n"), "crawlerproj[spreadsheets]" in result.stderr) == (2, 1, True)
