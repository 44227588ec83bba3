"""The config file: which is read, what it holds, and what wins over it."""

import json

import pytest

from crawlerproj.cli.base_commands import read_config
from crawlerproj.errors import InputError
from tests.cli.running import PROGRAMS, error_of, run_in
from tests.report.records import page as page_record
from tests.report.records import record, save
from tests.support.checking import verdicts, write_files
from tests.support.cli import read_records
from tests.support.site import page

QUICK = "[settings]\nDOWNLOAD_DELAY = 0\nAUTOTHROTTLE_ENABLED = false\n"


@pytest.fixture
def below(tmp_path, monkeypatch):
    """The working folder, which is under `tmp_path`."""
    (folder := tmp_path / "below").mkdir()
    monkeypatch.chdir(folder)
    return folder


def test_a_file_alone_describes_a_crawl_and_its_paths_start_at_its_folder(site, tmp_path, below):
    site.routes |= {"/": page("/1"), "/1": page("/2")}
    content = f"[crawl]\nstart = '{site.url()}'\ndepth = 1\noutput = 'out.jsonl'\n{QUICK}JOBDIR = 'job'"
    write_files(tmp_path, {"crawlerproj.toml": content, "pyproject.toml": "[tool.crawlerproj.crawl]\ndepth = 2"})
    result = run_in(below, "crawl")
    assert result.stderr.splitlines()[0] == "Using ../crawlerproj.toml, and not ../pyproject.toml."
    assert len(read_records(tmp_path / "out.jsonl")) == 2
    assert ((tmp_path / "job").is_dir(), list(below.iterdir())) == (True, [])


@pytest.mark.parametrize(("name", "depth"), [("crawlerproj", "--depth=2"), ("scrapy", "-sDEPTH_LIMIT=2")])
def test_the_command_line_wins(site, tmp_path, name, depth):
    site.routes |= {"/": page("/1", "/denied"), "/1": page("/2"), "/2": page("/3")}
    crawl = "start = 'a.test'\nseeds = 'absent'\ndepth = 1\ndeny = 'denied'\nsitemap = true\noutput = 'out.jsonl'"
    write_files(tmp_path, {"ci.toml": f"[crawl]\n{crawl}\n{QUICK}USER_AGENT = 'file'"})
    words = ("--config", "ci.toml", "--no-sitemap", site.url(), depth, "-o", "-", "-s", "USER_AGENT=line")
    result = run_in(tmp_path, "crawl", *words, program=PROGRAMS[name])
    assert set(result.by_url) == {site.url(path) for path in ("/", "/1", "/2")}
    assert {request.headers["user-agent"] for request in site.log} == {"line"}


def test_linkcheck_takes_a_folder_from_the_file_and_adds_to_its_patterns(tmp_path, below):
    table = "[tool.crawlerproj.linkcheck]\nstart = ['my site']\nignore = '/a'\nreport = 'r.json'\nexternal = false"
    links = "".join(f'<a href="{href}"></a>' for href in ("a", "b", "c", "http://127.0.0.2:1/"))
    write_files(tmp_path, {"pyproject.toml": table, "my site/index.html": links, "below/pyproject.toml": "not ours ="})
    assert run_in(below, "linkcheck", "--ignore", "/b").code == 1
    assert verdicts(json.loads((tmp_path / "r.json").read_text())) == {"/c": "broken"}


def test_report_takes_what_is_let_pass_and_warns_of_settings(tmp_path):
    records = save(tmp_path / "r.jsonl", [page_record("/", "/gone"), record("/gone", 404)])
    assert run_in(tmp_path, "report", records).code == 1
    content = "[linkcheck]\naccept = 404\n[settings]\nDOWNLOAD_DELY = 1\nCOLOUR = 1\nREFERER_ENABLED = true\n"
    (tmp_path / "crawlerproj.toml").write_text(content, encoding="utf-8-sig", newline="\r\n")
    result = run_in(tmp_path, "report", records)
    assert result.code == 0
    assert result.stderr.splitlines() == [
        "Using crawlerproj.toml.",
        "warning: unknown setting 'DOWNLOAD_DELY'; did you mean DOWNLOAD_DELAY?",
        "warning: unknown setting 'COLOUR', which nothing has read",
        "warning: setting REFERER_ENABLED has no effect: no Referer is sent with links",
    ]


def test_only_what_is_a_path_starts_at_the_files_folder(tmp_path, below):
    crawl = "[crawl]\nseeds = 'kafka://k.test/t'\noutput = ['-', '-:csv', '/a.csv', 'b:csv']\n"
    write_files(tmp_path, {"crawlerproj.toml": crawl + "[settings]\nJOBDIR = ''\nFEEDS = '{\"c.csv\": {}}'"})
    assert read_config(None).tables == {
        "crawl": {"seeds": "kafka://k.test/t", "output": ["-", "-:csv", "/a.csv", "../b:csv"]},
        "settings": {"JOBDIR": "", "FEEDS": {"../c.csv": {}}},
    }


def test_earlier_records_and_stores_start_at_the_files_folder(tmp_path, below):
    names = ("RECORDS_FILE", "TEXT_STORE", "WARC_STORE")
    settings = "".join(f"{name} = 'b'\n" for name in names)
    write_files(tmp_path, {"crawlerproj.toml": f"[crawl]\nsince = 'a.jsonl'\n[settings]\n{settings}"})
    assert read_config(None).tables == {"crawl": {"since": "../a.jsonl"}, "settings": dict.fromkeys(names, "../b")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[crwal]", "unknown table 'crwal'; did you mean crawl?"),
        ("depth = 1", "unknown key 'depth'; every key belongs under"),
        ("linkcheck = 1", "[linkcheck] must be a table"),
        ("[linkcheck]\nignroe = []", "[linkcheck] has no key 'ignroe'; did you mean ignore?"),
        ("[linkcheck]\nignore = [404]", "ignore must be text in quotes"),
        ("[linkcheck]\nbaseline = ['a']", "baseline must be text in quotes"),
        ("[crawl]\nstart = [1]", "start must be text in quotes"),
        ("[crawl]\ndepth = true", "depth: it must be a valid integer"),
        ("[crawl]\nsitemap = 'no'", "sitemap='no': it must be a valid boolean"),
        ("[settings]\nCONCURRENT_REQUESTS = 2.5", "CONCURRENT_REQUESTS must be a whole number"),
        ("[settings]\nDOWNLOAD_DELAY = true", "DOWNLOAD_DELAY must be a number"),
        ("[settings]\nJOBDIR = true", "JOBDIR must be text"),
        ("[crawl]\ndepth =", "is not valid TOML"),
    ],
)
def test_a_mistake_is_named(below, content, message):
    (below / "crawlerproj.toml").write_text(content)
    with pytest.raises(InputError, match=r"^crawlerproj\.toml") as caught:
        read_config(None)
    assert message in str(caught.value)


@pytest.mark.parametrize(("name", "message"), [("absent", "cannot read"), ("pyproject.toml", "[tool.crawlerproj]")])
def test_a_file_that_is_named_must_be_there(tmp_path, name, message):
    (tmp_path / "pyproject.toml").touch()
    assert message in error_of(run_in(tmp_path, "status", "--config", name))
