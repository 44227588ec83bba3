"""Run commands, and measure what they use."""

import os
import selectors
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from tests.benchmark.bench import require
from tests.support.cli import environment

MEGABYTE = 1_000_000
_TIMEOUT = 3600


@dataclass
class Command:
    words: list
    cwd: Path
    env: dict = field(default_factory=dict)
    stdout: Path = Path(os.devnull)
    good_codes: tuple[int, ...] = (0,)


@dataclass
class Usage:
    #: By `time.time`.
    started: float
    wall: float = 0.0
    #: User and system seconds, of all threads.
    cpu: float = 0.0
    #: Resident bytes.
    peak: int = 0


def measure(command: Command) -> Usage:
    return measure_together([command])[0]


def measure_together(commands: list[Command]) -> list[Usage]:
    with ExitStack() as stack:
        runs = [_Run(command, stack) for command in commands]
        ends = stack.enter_context(selectors.DefaultSelector())
        for run in runs:
            ends.register(run, selectors.EVENT_READ)
        while running := [run for run in runs if run.process.returncode is None]:
            require(time.time() - runs[0].usage.started < _TIMEOUT, f"a run took over {_TIMEOUT} s")
            for run in running:
                run.usage.peak = max(run.usage.peak, peak_memory(run.process.pid))
            for key, _ in ends.select(timeout=0.02):
                ends.unregister(key.fileobj)
                key.fileobj.reap()
        return [run.usage for run in runs]


def peak_memory(pid: int) -> int:
    """A live process's high-water mark. getrusage's will not do: it starts at the size of the parent."""
    _, found, rest = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")
    return int(rest.split()[0]) * 1024 if found else 0


class _Run:
    def __init__(self, command: Command, stack: ExitStack):
        self._command = command
        self._stderr = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self.usage = Usage(started=time.time())
        self.process = subprocess.Popen(
            [str(word) for word in command.words],
            cwd=command.cwd,
            env=environment(command.env),
            stdin=subprocess.DEVNULL,
            stdout=stack.enter_context(command.stdout.open("wb")),
            stderr=self._stderr,
        )
        stack.enter_context(self.process)
        stack.callback(self.process.kill)
        self._ended = os.pidfd_open(self.process.pid)
        stack.callback(os.close, self._ended)

    def fileno(self) -> int:
        return self._ended

    def reap(self) -> None:
        _, status, resources = os.wait4(self.process.pid, 0)
        self.usage.wall = time.time() - self.usage.started
        self.usage.cpu = resources.ru_utime + resources.ru_stime
        self.process.returncode = code = os.waitstatus_to_exitcode(status)
        self._stderr.seek(0)
        last_words = self._stderr.read()[-1500:].decode(errors="replace")
        name = " ".join(self.process.args)[:200]
        require(code in self._command.good_codes, f"exit code {code} from {name}\n{last_words}")
