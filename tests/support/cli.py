"""The real `scrapy` command line, in a process of its own.

    result = crawl(site.url(), "-a", "depth=1", settings={"DOWNLOAD_DELAY": 0.1})
    assert result.code == 0, result.stderr
    assert result.by_url[site.url()]["status"] == 200

No command can reach the machine's name servers or proxy: unless a test sets DNS_SERVERS, every lookup fails.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.support.fork_server import Fork
from tests.support.ports import dead_name_server

ROOT = Path(__file__).resolve().parents[2]
SCRAPY = (sys.executable, "-m", "scrapy")

_STEERING = ("GITHUB_ACTIONS", "PYTHONDONTWRITEBYTECODE")
#: Python reads these variables only as it starts.
_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
_running: set["Process"] = set()


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @cached_property
    def records(self) -> list[dict]:
        return parse_records(self.stdout)

    @cached_property
    def by_url(self) -> dict[str, dict]:
        """The records by URL, of which none may come twice."""
        by_url = {record["url"]: record for record in self.records}
        assert len(by_url) == len(self.records), "a URL has more than one record"
        return by_url


class Process:
    """A running command. Leaving its `with` block, or the test, kills it.

    `settings` become `-s` options, and those among the arguments override them. `stdin` is text or bytes. `popen`
    goes to Popen, and can replace stdout or stderr, which otherwise go to files and so never block.
    """

    def __init__(self, *args, settings=None, env=None, cwd=ROOT, stdin=b"", program=SCRAPY, **popen):
        with ExitStack() as resources:
            self._stdin, self._stdout, self._stderr = (resources.enter_context(tempfile.TemporaryFile()) for _ in "012")
            self._stdin.write(stdin.encode() if isinstance(stdin, str) else stdin)
            self._stdin.seek(0)
            settings = {"DNS_SERVERS": resources.enter_context(dead_name_server()), **(settings or {})}
            command, *rest = [str(arg) for arg in args] or [""]
            arguments = [command, *setting_options(settings), *rest] if command else []
            streams = {"stdin": self._stdin, "stdout": self._stdout, "stderr": self._stderr}
            if program == SCRAPY and not popen and _may_fork(cwd, env):
                descriptors = [stream.fileno() for stream in streams.values()]
                self.popen = Fork(arguments, cwd=cwd, env=environment(env), streams=descriptors)
            else:
                self.popen = subprocess.Popen([*program, *arguments], cwd=cwd, env=environment(env), **streams | popen)
            self._resources = resources.pop_all()
        self.pid = self.popen.pid
        self._result: Result | None = None
        _running.add(self)

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_) -> None:
        self.kill()

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    @property
    def stdout(self) -> str:
        """What it has written so far."""
        return self._result.stdout if self._result else _contents(self._stdout)

    @property
    def stderr(self) -> str:
        return self._result.stderr if self._result else _contents(self._stderr)

    def send_signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def wait(self, timeout: float = 120) -> Result:
        try:
            self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {timeout} s:\n{self.kill().stderr[-4000:]}") from None
        if self._result is None:
            self._result = Result(self.popen.returncode, self.stdout, self.stderr)
            self._resources.close()
            _running.discard(self)
        return self._result

    def interrupt(self, timeout: float = 30) -> Result:
        """Press Ctrl-C and wait."""
        self.send_signal(signal.SIGINT)
        return self.wait(timeout)

    def kill(self) -> Result:
        self.popen.kill()
        return self.wait()


def start(*args, **options) -> Process:
    """Start `scrapy ARGS…`. The options are those of `Process`."""
    return Process(*args, **options)


def run(*args, timeout: float = 120, **options) -> Result:
    with Process(*args, **options) as process:
        return process.wait(timeout)


def start_crawl(start_url: str, *args, **options) -> Process:
    return start("crawl", "links", "-a", f"start={start_url}", *args, **options)


def crawl(start_url: str, *args, **options) -> Result:
    return run("crawl", "links", "-a", f"start={start_url}", *args, **options)


def kill_leftovers(spare: frozenset = frozenset()) -> None:
    for process in _running - spare:
        process.kill()


def running_processes() -> frozenset:
    return frozenset(_running)


def setting_options(settings: dict) -> list[str]:
    return [word for name, value in settings.items() for word in ("-s", f"{name}={value}")]


def environment(extra: dict | None = None) -> dict[str, str]:
    """This process's environment, less what would steer a crawl or make each command compile its code afresh."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (name.lower().endswith("_proxy") or name.startswith("SCRAPY_") or name in _STEERING)
    }
    return kept | {name: str(value) for name, value in (extra or {}).items()}


def parse_records(lines: str) -> list[dict]:
    # Not splitlines: JSON strings may hold U+2028 and other line breaks of Unicode.
    return [json.loads(line) for line in lines.split("\n") if line]


def read_records(*paths: Path) -> list[dict]:
    return [record for path in paths for record in parse_records(Path(path).read_text(encoding="utf-8"))]


def wait_until(condition: Callable[[], object], timeout: float = 60):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition did not hold within {timeout} s"
        time.sleep(0.02)
    return value


def _may_fork(cwd, env: dict | None) -> bool:
    has_own_package = Path(cwd) != ROOT and Path(cwd, "crawlerproj").exists()
    needs_new_python = has_own_package or any(name.startswith(_AT_START) for name in env or ())
    return sys.platform == "linux" and not (needs_new_python or os.environ.get("TESTS_START_AFRESH"))


def _contents(file) -> str:
    # pread leaves the offset alone, which the child shares.
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")
