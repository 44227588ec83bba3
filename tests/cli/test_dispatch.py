"""The version, the help pages, and words that are no command."""

import sys

import pytest

from crawlerproj import __version__
from crawlerproj.spiders.params import LinksParams
from tests.cli.running import OURS, PROGRAMS, error_of, run_in
from tests.support.checking import write_files
from tests.support.cli import run


def exactly(*words):
    """Run with these words alone, and none of the settings that `run` adds."""
    return run(program=(*OURS, *words))


def test_the_version_needs_no_scrapy():
    source = "import sys; sys.modules['scrapy'] = None; from crawlerproj.cli import main; main()"
    result = run(program=(sys.executable, "-c", source, "--version"))
    assert (result.code, result.stdout) == (0, f"crawlerproj {__version__}\n")


def test_the_help_page_fits_a_screen_and_has_an_example_of_each_command():
    (page,) = {exactly(*words).stdout for words in ((), ("--help",), ("help",))}
    assert len(page.splitlines()) < 24
    assert max(map(len, page.splitlines())) <= 80
    assert all(f"crawlerproj {name} " in page for name in ("crawl", "linkcheck", "report", "seed", "status", "reset"))


@pytest.mark.parametrize(("command", "depth"), [("crawl", 3), ("linkcheck", 0)])
def test_a_commands_help_has_every_argument(command, depth):
    page = " ".join(exactly("help", command).stdout.split())
    assert all(f"--{name.replace('_', '-')} " in page for name in LinksParams.model_fields)
    assert f"no limit. [default: {depth}]" in page
    assert "scrapy" not in page


def test_help_names_the_program_that_was_run():
    assert "crawlerproj shell [url|file]" in exactly("help", "shell").stdout
    assert run("report", "--help").stdout.startswith("usage: scrapy report ")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("linkchek", "unknown command 'linkchek'; did you mean linkcheck?"),
        ("help shel", "did you mean shell?"),
        ("--verison", "did you mean --version?"),
        ("--config x.toml crawl", "the command comes before its options"),
        ("status --jsn=secret", "unknown option --jsn; did you mean --json?"),
        ("check", "use `crawlerproj linkcheck URL`"),
    ],
)
def test_a_slip_gets_one_line(words, message):
    assert message in error_of(exactly(*words.split()))


@pytest.mark.parametrize("name", PROGRAMS)
def test_check_takes_no_url(tmp_path, name):
    assert f"`{name} linkcheck URL`" in error_of(run_in(tmp_path, "check", "http://a.test/", program=PROGRAMS[name]))


def test_scrapys_commands_and_a_projects_own_still_run(site, tmp_path):
    site.routes["/"] = "<p>"
    spider = f"""import scrapy
class Spider(scrapy.Spider):
    name = "tested"
    def parse(self, response):
        '''
        @url {site.url()}
        @returns items 1
        '''
"""
    files = {
        "theirs.py": "from crawlerproj.settings import *\nCOMMANDS_MODULE = 'own'\nSPIDER_MODULES = ['tested']",
        "tested.py": spider,
        "own/__init__.py": "",
        "own/names.py": "from scrapy.commands import list\nclass Command(list.Command): pass",
    }
    write_files(tmp_path, files)
    assert [run_in(tmp_path, name, module="theirs").stdout for name in ("list", "names")] == ["tested\n"] * 2
    result = run_in(tmp_path, "check", settings={"SPIDER_MODULES": "tested"})
    assert (result.code, "FAILED (failures=1)" in result.stderr) == (1, True)
    assert run("check").code == 0


def test_a_profile_is_read_in_a_checkout_and_refused_elsewhere(tmp_path):
    command = ("settings", "--get", "JOBDIR")
    assert run(*command, program=OURS, env={"SCRAPY_PROJECT": "local"}).stdout == "crawl-state\n"
    elsewhere = run(*command, program=OURS, env={"SCRAPY_PROJECT": "local"}, cwd=tmp_path)
    assert (elsewhere.code, "SCRAPY_PROJECT" in elsewhere.stderr) == (2, True)
