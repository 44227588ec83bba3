"""Calls a function in a child process that has a cap on its time and memory.

lexbor cannot be interrupted, and takes quadratic time or memory on more kinds of markup than a search could find
beforehand: 600 KB of stray text in a table fill over a gigabyte.
"""

import atexit
import marshal
import pickle
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from crawlerproj.errors import UrlError
from crawlerproj.extract.limits import MAX_MEMORY, MAX_SECONDS, too_many

_Result = TypeVar("_Result")
_lock = threading.Lock()
_child: "subprocess.Popen[bytes] | None" = None


def call_isolated(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """Return `function(*arguments)`, or raise UrlError where that passes a cap. One child serves call after call.

    The result has to be of built-in types: marshal passes those at half of pickle's cost.
    """
    global _child
    with _lock:
        if _child is None or _child.poll() is not None:
            _stop()
            _child = _start()
        child = _child
        assert child.stdin
        assert child.stdout
        try:
            pickle.dump((function, arguments), child.stdin)
            child.stdin.flush()
            result: _Result
            result, failure = marshal.loads(pickle.load(child.stdout))
        except BaseException:
            # Also after Ctrl-C, or the next call would get this one's answer.
            _stop()
            if child.returncode == -signal.SIGPROF:
                raise too_many(MAX_SECONDS, "seconds of processor time") from None
            raise
    if failure:
        raise UrlError(*failure)
    return result


def _start() -> "subprocess.Popen[bytes]":
    # It has our import path, and a session of its own, which Ctrl-C does not reach.
    program = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"
    command = [sys.executable, "-c", program, *sys.path]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)


@atexit.register
def _stop() -> None:
    if _child:
        with suppress(BrokenPipeError), _child:
            _child.kill()


def _serve() -> None:
    """Answer calls until the parent is gone."""
    with suppress(ValueError):  # A lower cap is in force.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    # Unhandled, the timer's signal ends the process, also in the middle of a call into C.
    signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
    try:
        return marshal.dumps((function(*arguments), None))
    except MemoryError:
        error = too_many(MAX_MEMORY, "bytes of memory")
    except UrlError as raised:
        error = raised
    except BaseException as raised:
        error = UrlError("failed", f"reading it raised {raised!r:.200}")
    return marshal.dumps((None, (error.kind, error.detail)))
