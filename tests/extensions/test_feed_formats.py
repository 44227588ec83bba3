"""Every feed reads whole after kill -9 and with several workers, or is refused; and a page's text stays text."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import zlib
from contextlib import ExitStack
from xml.etree import ElementTree

import pytest

from tests.support.cli import crawl, parse_records, run, start_crawl, wait_until
from tests.support.crew import hold
from tests.support.redis_server import RedisServer
from tests.support.site import Reply, page

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False, "FRONTIER_LEASE_SECONDS": 1}
PLUGINS = {"gz": "GzipPlugin", "bz2": "Bz2Plugin", "xz": "LZMAPlugin"}
MODULES = {"gz": gzip, "bz2": bz2, "xz": lzma}
TITLE = "é 日本 \x1b[2J\x07\x7f\x9b"
RAW_CONTROL = re.compile("[\x00-\x09\x0b\x0c\x0e-\x1f\x7f-\x9f]")
#: What a kill in the middle of a write may leave.
HALVES = {
    "jsonl": b'{"url": "http://to',
    "csv": b'http://torn.test/,200,,"one\r\nhttp://two.test/,""\r\n',
    "json": b',\n{"url": "http://torn.test/", "links": [{}]',
    "xml": b"<item><url>http://torn.test/</url><meta><item>x</item>",
}


def feeds(folder, names, **shared):
    """FEEDS for names such as `a.csv.gz`, which map to further options."""
    table = {}
    for name, options in names.items():
        _, form, *packing = name.split(".")
        plugins = {"postprocessing": [f"scrapy.extensions.postprocessing.{PLUGINS[each]}" for each in packing]}
        table[f"{folder}/{name}"] = {"format": form} | (plugins if packing else {}) | options | shared
    return json.dumps(table)


def parsed(data, form, encoding="utf-8"):
    if form == "xml":
        return [{field.tag: field.text for field in item} for item in ElementTree.fromstring(data)]
    if form == "csv":
        header, *rows = csv.reader(io.StringIO(data.decode(encoding), newline=""), strict=True)
        return [dict(zip(header, row, strict=True)) for row in rows]
    return (json.loads if form == "json" else parse_records)(data.decode(encoding))


def urls_in(path, encoding="utf-8"):
    _, form, *packing = (part for part in re.sub(r"\d\.\d{6}", "", path.name).split(".") if not part.isdigit())
    data = MODULES[packing[0]].decompress(path.read_bytes()) if packing else path.read_bytes()
    return [record["url"] for record in parsed(data, form, encoding)]


def tear(path):
    _, form, *packing = path.name.split(".")
    with path.open("ab") as file:
        # The first write to a CSV file begins with its heading.
        half = b"url,stat" if form == "csv" and not file.tell() else HALVES[form]
        file.write(MODULES[packing[0]].compress(half * 99)[:25] if packing else half)


@pytest.fixture(params=["folder", "redis"])
def kept(request, tmp_path):
    with ExitStack() as stack:
        if request.param == "redis":
            yield FAST | {"REDIS_URL": stack.enter_context(RedisServer()).url}
        else:
            yield FAST | {"JOBDIR": tmp_path / "job"}


@pytest.fixture
def urls(site):
    """A site whose last page is linked only from the last but one."""
    paths = [f"/{number}" for number in range(10)]
    site.routes |= {path: page(title=TITLE, head="<meta name=item content=x>") for path in paths}
    site.routes |= {"/": page(*paths), "/9": page("/last"), "/last": page("/end"), "/end": page()}
    return sorted(map(site.url, site.routes))


def kill_near_the_end(site, *arguments, **options):
    """Once /last is asked for, every record before it has been acknowledged."""
    release = hold(site, site.url("/last"))
    with start_crawl(site.url(), *arguments, **options):
        wait_until(lambda: "/last" in site.log.paths())
    release.set()


def test_every_feed_reads_whole_after_a_kill_in_the_middle_of_a_record(site, urls, kept, tmp_path):
    names = {f"a.{form}": {} for form in HALVES} | {f"a.{f}.{p}": {} for f in ("jsonl", "csv") for p in PLUGINS}
    names |= {f"indented.{form}": {"indent": 2} for form in ("json", "xml")}
    names |= {f"{code}.{form}": {"encoding": code} for code in ("latin-1", "utf-8-sig") for form in ("csv", "jsonl")}
    names |= {"latin-1.json": {"encoding": "latin-1"}, "few.csv": {"fields": ["url", "status", "error", "title"]}}
    settings = kept | {"FEEDS": feeds(tmp_path, names)}
    kill_near_the_end(site, settings=settings)
    for name in names:
        tear(tmp_path / name)
    result = crawl(site.url(), settings=settings)
    assert result.code == 0, result.stderr
    found = {name: sorted(urls_in(tmp_path / name, each.get("encoding", "utf-8"))) for name, each in names.items()}
    assert found == dict.fromkeys(names, urls)


def test_batches_and_files_that_are_not_opened_again_are_made_whole(site, urls, kept, tmp_path):
    forms = ("jsonl", "csv", "json", "xml", "jsonl.gz")
    names = {f"batch%(batch_id)02d.{form}": {"batch_item_count": 4} for form in forms}
    names |= {f"over.{form}": {"overwrite": True} for form in forms}
    names |= {f"time%(batch_time)s.{form}": {} for form in forms}
    settings = kept | {"FEEDS": feeds(tmp_path, names)}
    (tmp_path / "batches.csv").write_text("not a feed")
    kill_near_the_end(site, settings=settings)
    for form in forms:
        tear(tmp_path / f"batch03.{form}")
        tear(tmp_path / f"over.{form}")
    assert crawl(site.url(), settings=settings).code == 0
    for pattern in (f"{stem}*.{form}" for stem in ("batch0", "over", "time") for form in forms):
        files = [*tmp_path.glob(pattern), *tmp_path.glob(f"{pattern}.1")]
        assert sorted(url for file in files for url in urls_in(file)) == urls, pattern
    assert (tmp_path / "batches.csv").read_text() == "not a feed"


def test_a_document_is_closed_if_the_kill_came_after_the_last_record(site, urls, tmp_path):
    output, settings = tmp_path / "a.json", FAST | {"JOBDIR": tmp_path / "job"}
    crawl(site.url(), "-o", output, settings=settings)
    output.write_bytes(output.read_bytes().removesuffix(b"\n]"))
    crawl(site.url(), "-o", output, settings=settings)
    assert sorted(urls_in(output)) == urls


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_stdout_that_adds_to_a_file_resumes(site, urls, tmp_path, form):
    output, settings = tmp_path / f"a.{form}", FAST | {"JOBDIR": tmp_path / "job"}
    with output.open("a") as stdout:
        kill_near_the_end(site, f"--output=-:{form}", settings=settings, stdout=stdout)
        tear(output)
        crawl(site.url(), f"--output=-:{form}", settings=settings, stdout=stdout)
    assert sorted(urls_in(output)) == urls


def test_workers_share_a_file_but_not_a_document(site, urls, tmp_path):
    names = {"a.csv": {}, "a.jsonl.gz": {}, "a.csv.xz": {}}
    release = hold(site, site.url())
    with RedisServer() as redis:
        settings = FAST | {"REDIS_URL": redis.url, "FEEDS": feeds(tmp_path, names), "CONCURRENT_REQUESTS": 1}
        with_document = settings | {"FEEDS": feeds(tmp_path, {"a.json": {}} | names)}
        workers = [start_crawl(site.url(), "-a", "crawl=c", settings=with_document)]
        site.wait_for_requests(2)
        refused = crawl(site.url(), "-a", "crawl=c", settings=with_document)
        # As from a third worker that died.
        for name in names:
            tear(tmp_path / name)
        workers.append(start_crawl(site.url(), "-a", "crawl=c", settings=settings))
        wait_until(lambda: workers[1].stderr.count("is cut off") == len(names))
        release.set()
        assert [worker.wait().code for worker in workers] == [0, 0]
    assert (refused.code, "another process is writing" in refused.stderr) == (2, True)
    assert {name: sorted(urls_in(tmp_path / name)) for name in names} == dict.fromkeys(names, urls)
    assert urls_in(tmp_path / "a.json")


def test_what_an_earlier_version_left_is_carried_on(site, tmp_path):
    site.routes["/"] = page(title="New")
    stream = zlib.compressobj(wbits=31)
    (tmp_path / "a.jsonl.gz").write_bytes(stream.compress(b'{"url": "old"}\n{"ur') + stream.flush(zlib.Z_SYNC_FLUSH))
    (tmp_path / "a.csv").write_bytes(b'url,status,other\r\nold,200,"two\r\nlines"\r\nhttp://to')
    crawl(site.url(), settings={"FEEDS": feeds(tmp_path, {"a.jsonl.gz": {}, "a.csv": {}})})
    assert urls_in(tmp_path / "a.jsonl.gz") == urls_in(tmp_path / "a.csv") == ["old", site.url()]
    assert json.loads(parsed((tmp_path / "a.csv").read_bytes(), "csv")[1]["other"])["title"] == "New"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl.gz"])
def test_a_file_that_holds_something_else_is_left_alone(site, tmp_path, name):
    (tmp_path / name).write_text("rank,domain\n1,a.test")
    result = crawl(site.url(), settings={"FEEDS": feeds(tmp_path, {name: {}})})
    assert (result.code, result.stderr.count("\n"), site.log) == (2, 1, [])
    assert (tmp_path / name).read_text() == "rank,domain\n1,a.test"


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.pickle", {}), ("a.marshal", {}), ("a.json.gz", {}), ("a.csv", {"encoding": "utf-16"}), ("stdout:", {})],
)
def test_a_feed_that_cannot_be_resumed_is_refused(site, tmp_path, name, options):
    table = json.dumps({name: {"format": "xml"}}) if name == "stdout:" else feeds(tmp_path, {name: options})
    result = crawl(site.url(), settings={"FEEDS": table, "JOBDIR": tmp_path / "job"})
    assert (result.code, result.stderr.count("\n"), site.log, list(tmp_path.iterdir())) == (2, 1, [], [])
    assert '"resumable": false' in result.stderr


def test_the_refusal_can_be_lifted_and_any_encoding_holds_any_text(site, urls, tmp_path):
    codes = ("utf-16", "cp1252", "ascii")
    names = {f"{code}.{form}": {"encoding": code} for code in codes for form in ("jsonl", "json", "csv")}
    crawl(site.url(), settings=FAST | {"FEEDS": feeds(tmp_path, names, resumable=False), "JOBDIR": tmp_path / "job"})
    for name in names:
        code, form = name.split(".")
        records = {each["url"]: each for each in parsed((tmp_path / name).read_bytes(), form, code)}
        assert sorted(records) == urls
        assert form == "csv" or records[site.url("/1")]["title"] == TITLE


@pytest.mark.parametrize("form", HALVES)
def test_no_control_character_reaches_stdout_raw(site, form):
    meta = f'<meta name="og:a b<{TITLE}" content="{TITLE}">'
    site.routes["/"] = Reply(f"<title>＝{TITLE}</title>{meta}<a href='http://[{TITLE}'>{TITLE}</a>")
    result = crawl(site.url(), f"--output=-:{form}")
    assert not RAW_CONTROL.search(result.stdout + result.stderr)
    record = next(each for each in parsed(result.stdout.encode(), form) if each["url"] == site.url())
    spelled = r"＝é 日本 \x1b[2J\x07\x7f\x9b"
    assert record["title"] == {"csv": f"'{spelled}", "xml": spelled}.get(form, f"＝{TITLE}")
    assert form != "csv" or json.loads(record["links"])[0]["text"] == TITLE


def test_the_name_of_a_feed_says_how_it_is_compressed(site, urls, tmp_path):
    outputs = [tmp_path / name for name in ("a.jsonl.gz", "a.csv.bz2", "a.jsonl.xz")]
    arguments, settings = [f"--output={output}" for output in outputs], FAST | {"JOBDIR": tmp_path / "job"}
    kill_near_the_end(site, *arguments, settings=settings)
    crawl(site.url(), *arguments, settings=settings)
    assert [sorted(urls_in(output)) for output in outputs] == [urls] * 3
    refused = crawl(site.url(), "-o", tmp_path / "a.gz")
    assert (refused.code, "records.jsonl.gz" in refused.stderr) == (2, True)


def test_no_control_character_reaches_the_log_raw(site, tmp_path):
    site.routes["/"] = page(title=TITLE)
    (tmp_path / "loud.py").write_text(
        "from crawlerproj.spiders import links\n"
        "class Loud(links.LinksSpider):\n"
        "    name = 'loud'\n"
        "    def parse(self, response):\n"
        "        self.logger.warning(response.text)\n"
        "        raise ValueError(response.text)\n"
    )
    result = run("runspider", tmp_path / "loud.py", "-a", f"start={site.url()}")
    assert (RAW_CONTROL.search(result.stderr), result.stderr.count(r"\x1b[2J\x07\x7f\x9b")) == (None, 2)
