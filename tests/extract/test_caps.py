"""Markup on which the parser would run for minutes or fill gigabytes, each in a process of its own."""

import os
import signal
import subprocess
import sys

import pytest

from crawlerproj.errors import UrlError
from crawlerproj.extract.caps import Caps
from tests.support.cli import ROOT

PROGRAM = """
import resource, sys
from crawlerproj.errors import UrlError
from tests.extract.pages import hrefs
markup, limit = sys.stdin.read(), resource.getrlimit(resource.RLIMIT_AS)
for _ in range(int(sys.argv[1])):
    try:
        hrefs(markup)
    except UrlError as error:
        print(error.kind, error.detail)
print(hrefs("<a href=next>"), resource.getrlimit(resource.RLIMIT_AS) == limit)
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
MEMORY, TIME = "500,000,000 bytes of memory", "5 seconds of processor time"


@pytest.mark.parametrize(
    ("markup", "times", "limit"),
    [
        ("<p>" + "".join(f"<b a={n}>" for n in range(2000)) + "<p>x" * 5000, 2, MEMORY),
        ("<table>" + "stray text<td>y</td>" * 30_000, 1, MEMORY),
        ("<b></i>" * 200_000, 1, TIME),
    ],
    ids=["formatting copied to each paragraph", "text moved out of a table", "nesting among end tags"],
)
def test_a_costly_page_is_refused_and_the_next_is_read(markup, times, limit):
    command = [sys.executable, "-c", PROGRAM, str(times)]
    run = subprocess.run(command, input=markup, cwd=ROOT, capture_output=True, text=True, check=True)
    *lines, peak_kb = run.stdout.splitlines()
    assert lines == [f"too_complex more than {limit}"] * times + ["['next'] True"]
    assert int(peak_kb) < 650_000


def test_only_what_may_be_slow_goes_to_the_child_which_is_replaced_if_it_dies():
    caps = Caps()
    assert caps.call(os.getpid, may_be_slow=False) == os.getpid()
    child = caps.call(os.getpid, may_be_slow=True)
    assert caps.call(os.getpid, may_be_slow=True) == child != os.getpid()
    os.kill(child, signal.SIGKILL)
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    assert caps.call(os.getpid, may_be_slow=True) != child
    with pytest.raises(UrlError, match="ValueError") as failure:
        caps.call(int, "x", may_be_slow=True)
    assert failure.value.kind == "failed"


def test_the_child_ends_with_a_parent_that_is_killed():
    program = "import os; from crawlerproj.extract.caps import Caps; c = Caps(); c.call(int, may_be_slow=True); "
    # The output ends only once the child, which shares stderr, has ended too.
    run = subprocess.run([sys.executable, "-c", f"{program}os.kill(os.getpid(), 9)"], cwd=ROOT, capture_output=True)
    assert (run.returncode, run.stderr) == (-signal.SIGKILL, b"")
