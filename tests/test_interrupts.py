"""Ctrl-C before the first request."""

import sys

import pytest

from tests.support.cli import run, start, wait_until
from tests.support.redis_server import RedisServer

#: Presses Ctrl-C as a module is about to be imported.
PROGRAM = """
import runpy, signal, sys
sys.addaudithook(lambda event, args: event == "import" and args[0] == {module!r} and signal.raise_signal(signal.SIGINT))
{command}
"""
COMMANDS = {
    "scrapy": "runpy.run_module('scrapy', run_name='__main__')",
    "crawlerproj": "from crawlerproj.cli import main; main()",
}


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("crawlerproj", "scrapy"),
        ("scrapy", "crawlerproj.cli.running"),
        ("scrapy", "uvloop.loop"),
    ],
)
def test_during_imports(site, name, module):
    program = (sys.executable, "-c", PROGRAM.format(module=module, command=COMMANDS[name]))
    result = run("crawl", "links", "-a", f"start={site.url()}", program=program)
    assert (result.code, result.stderr, site.log) == (130, "Stopped.\n", [])


def test_while_waiting_for_a_crawl_to_join():
    with RedisServer() as redis, start("crawl", "links", "-a", "crawl=x", settings={"REDIS_URL": redis.url}) as process:
        with redis.client() as client:
            wait_until(lambda: len(client.client_list()) > 1)
        result = process.interrupt(timeout=5)
    assert (result.code, result.stderr) == (130, "Stopped.\n")


def test_a_program_that_imports_the_settings_keeps_its_own_ctrl_c():
    source = "import signal, crawlerproj.settings; print(signal.getsignal(2) is signal.default_int_handler)"
    assert run(program=(sys.executable, "-c", source)).stdout == "True\n"
