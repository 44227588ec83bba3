"""The benchmark's own arithmetic and checks. Nothing here times the crawler."""

import sys
from xml.etree import ElementTree

import pytest

from tests.benchmark import sites
from tests.benchmark.bench import Bench, BenchmarkError
from tests.benchmark.chart import bar_chart
from tests.benchmark.crawlers import Crawler
from tests.benchmark.docs_page import PAGE, write_figures
from tests.benchmark.figures import Figures, Target
from tests.benchmark.generated_site import write_site
from tests.benchmark.parts import NAMES, load
from tests.benchmark.race import Race, Score
from tests.benchmark.usage import MEGABYTE, Command, Usage, measure
from tests.support.nginx import POSTGRESQL_DOCS, PYTHON_DOCS


def test_the_generated_site_has_its_stated_shape(tmp_path):
    pages = write_site(tmp_path, 200, "http://127.0.0.1:1")
    assert len(pages) == 201
    assert sites.reachable_pages(tmp_path) == pages
    for path in pages:
        html = (tmp_path / path[1:]).read_text()
        assert html.count("<a ") == 60
        assert 24_000 < len(html) < 27_000


@pytest.mark.parametrize(("folder", "count"), [(PYTHON_DOCS, 526), (POSTGRESQL_DOCS, 1169)])
def test_the_walk_finds_every_page_of_the_real_sites(folder, count):
    assert len(sites.reachable_pages(folder)) >= count


def test_a_crawler_that_skips_pages_gets_no_score(tmp_path):
    fetch = "import sys, urllib.request as r; r.urlopen(sys.argv[1]).read()"
    lazy = Crawler("lazy", lambda url, output, _: Command([sys.executable, "-c", fetch, url], cwd=tmp_path))
    bench = Bench(tmp_path, quick=True)
    with sites.generated(bench, 50) as site:
        assert Race(bench).run({lazy: site}, rounds=1)["lazy"].failure == "failed: 50 of 51 pages were not fetched"


def test_the_rate_leaves_start_up_out():
    runs = [Usage(started=0, cpu=cpu) for cpu in (3, 30, 2)]
    assert Score(pages=101, start_ups=[Usage(started=0, cpu=1)], runs=runs).rate == 50


def test_peak_memory_is_that_of_the_child_alone(tmp_path):
    ballast = b"x" * (100 * MEGABYTE)
    assert 0 < measure(Command(["sleep", "1"], cwd=tmp_path)).peak < len(ballast) / 2


def test_a_failed_command_is_not_a_measurement(tmp_path):
    with pytest.raises(BenchmarkError, match=r"(?s)exit code 3.*\nits reason"):
        measure(Command(["sh", "-c", "echo its reason >&2; exit 3"], cwd=tmp_path))


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        (Target("", 14.9, 15, 25), "MISSED"),
        (Target("", 15, 15, 25), "met"),
        (Target("", 25, 15, 25), "met, and the aim"),
        (Target("", 21, 20, 10, at_most=True), "MISSED"),
        (Target("", 11, 20, 10, at_most=True), "met"),
        (Target("", None, 15, 25), "not measured"),
    ],
)
def test_verdicts(target, verdict):
    assert target.row()[-1] == verdict


@pytest.mark.parametrize("part", NAMES)
def test_each_part_replaces_its_own_figures_in_the_docs(part, tmp_path):
    assert callable(load(part).run)
    page = tmp_path / "benchmark.md"
    page.write_bytes(PAGE.read_bytes())
    chart = bar_chart("<title>", {"site": {"ours": 2, "A & B": 1}}, {"ours"})
    for block in ("earlier figures", "later figures"):
        write_figures(part, Figures([block], chart=chart), "command", page)

    before, after = PAGE.read_text(encoding="utf-8"), page.read_text(encoding="utf-8")
    assert "later figures" in after
    assert "earlier figures" not in after
    assert after.split(f"<!-- figures: {part} -->")[0] == before.split(f"<!-- figures: {part} -->")[0]
    assert after.split(f"<!-- end: {part} -->")[1] == before.split(f"<!-- end: {part} -->")[1]
    assert "A & B" in ElementTree.parse(tmp_path / f"benchmark-{part}.svg").getroot().itertext()
