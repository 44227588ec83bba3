"""Calls a function with a cap on its memory and its time.

lexbor takes quadratic time or memory on more kinds of markup than a search could find beforehand: 600 KB of stray text
in a table fill over a gigabyte. It gives up when an allocation fails, but only the end of its process stops it on time.
"""

import atexit
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from crawlerproj.errors import UrlError
from crawlerproj.extract.limits import MAX_MEMORY, MAX_SECONDS, too_many

_Result = TypeVar("_Result")
_SIZES = Path("/proc/self/statm")


class Caps:
    """Runs a call in a child process if it may be slow. Any other runs here, which costs much less."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        # Only Linux tells a process its size.
        self._child_only = not _SIZES.exists()
        atexit.register(self._stop_child)

    def call(self, function: Callable[..., _Result], *arguments: Any, may_be_slow: bool) -> _Result:
        """Return `function(*arguments)`, or raise UrlError where that passes MAX_MEMORY or MAX_SECONDS."""
        with self._lock:
            if not (may_be_slow or self._child_only):
                with suppress(MemoryError):
                    return self._call_here(function, arguments)
            return self._call_in_child(function, arguments)

    def _call_here(self, function: Callable[..., _Result], arguments: tuple[Any, ...]) -> _Result:
        """Let allocations fail once this process has grown by MAX_MEMORY."""
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        before = _size()
        try:
            if soft == resource.RLIM_INFINITY or soft > before + MAX_MEMORY:
                resource.setrlimit(resource.RLIMIT_AS, (before + MAX_MEMORY, hard))
            return function(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
            # The allocator keeps what is freed, so each call that swells would get further than the last.
            self._child_only = _size() > before + MAX_MEMORY // 5

    def _call_in_child(self, function: Callable[..., _Result], arguments: tuple[Any, ...]) -> _Result:
        if self._child is None or self._child.poll() is not None:
            self._stop_child()
            # It has our import path, and a session of its own, which Ctrl-C does not reach.
            program = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"
            command = [sys.executable, "-c", program, *sys.path]
            self._child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        calls, answers = self._child.stdin, self._child.stdout
        assert calls
        assert answers
        try:
            pickle.dump((function, arguments), calls)
            calls.flush()
            result: _Result
            result, failure = pickle.load(answers)
        except BaseException:
            # Also after Ctrl-C, or the next call would get this one's answer.
            self._stop_child()
            if self._child.returncode == -signal.SIGPROF:
                raise too_many(MAX_SECONDS, "seconds of processor time") from None
            raise
        if failure:
            # A new one gives the memory back.
            self._stop_child()
            raise UrlError(*failure)
        return result

    def _stop_child(self) -> None:
        if self._child:
            with suppress(BrokenPipeError), self._child:
                self._child.kill()


def _size() -> int:
    return int(os.pread(_sizes_file(os.getpid()), 100, 0).split()[0]) * resource.getpagesize()


@cache
def _sizes_file(pid: int) -> int:
    """It stays open: that is quicker, and works when a crawl has used up its open files."""
    return os.open(_SIZES, os.O_RDONLY)


def _serve() -> None:
    """Be the child: answer calls until the parent is gone."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(ValueError):  # A lower cap is in force.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    with suppress(EOFError, pickle.UnpicklingError), os.fdopen(sys.stdout.fileno(), "wb") as answers:
        while True:
            answers.write(_answer(*pickle.load(sys.stdin.buffer)))
            answers.flush()


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    # Unhandled, the timer's signal ends the process, also in the middle of a call into C.
    signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
    try:
        return pickle.dumps((function(*arguments), None))
    except MemoryError:
        error = too_many(MAX_MEMORY, "bytes of memory")
    except UrlError as raised:
        error = raised
    except BaseException as raised:
        error = UrlError("failed", f"reading it raised {raised!r:.200}")
    return pickle.dumps((None, (error.kind, error.detail)))
