"""The `crawlerproj` program, in a folder of the test's own."""

import sys

from tests.support.cli import ROOT, SCRAPY, run

OURS = (sys.executable, "-c", "from crawlerproj.cli import main; main()")
PROGRAMS = {"crawlerproj": OURS, "scrapy": SCRAPY}


def run_in(folder, *args, program=OURS, module="crawlerproj.settings", **options):
    env = {"PYTHONPATH": f"{ROOT}:{folder}", "SCRAPY_SETTINGS_MODULE": module}
    return run(*args, cwd=folder, program=program, env=env, **options)


def error_of(result):
    assert (result.code, result.stdout) == (2, ""), result.stderr
    (line,) = result.stderr.splitlines()
    return line
