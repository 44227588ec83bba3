"""Run a command, and wait for every process that it leaves behind, so that their CPU time counts as this one's.

python process_tree.py FILE COMMAND…

FILE gets the peak, in bytes, of the proportional set sizes of them all.
"""

import ctypes
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


def descendants(pid: int) -> list[int]:
    found = []
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += (each for child in map(int, file.read_text().split()) for each in (child, *descendants(child)))
    return found


def _size(pid: int) -> int:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024
    return 0


def _run(file: str, *command: str) -> int:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    process, peak = subprocess.Popen(command), 0
    while process.returncode is None:
        peak = max(peak, sum(map(_size, descendants(os.getpid()))))
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    Path(file).write_text(str(peak))
    return process.returncode


if __name__ == "__main__":
    sys.exit(_run(*sys.argv[1:]))
