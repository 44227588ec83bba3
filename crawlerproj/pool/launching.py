"""Calling a function in a fresh Python process that cannot outlive this one."""

import fcntl
import os
import pickle
import pkgutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

import cloudpickle

from crawlerproj.errors import FatalError, InputError


class ChildProcess:
    """It runs `function(socket, *arguments)`, where `function` is "module:name" and the socket leads to `self.socket`.

    It is in a session of its own, so that Ctrl-C reaches only the process that has to order the stop.
    """

    def __init__(self, function: str, *arguments: object, output: IO[bytes] | None = None) -> None:
        try:
            job = cloudpickle.dumps(arguments)
        except Exception as error:
            raise InputError(f"a setting or an argument cannot be passed to another process: {error}") from None
        self.socket, theirs = socket.socketpair()
        try:
            self.popen = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, function, str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL if output else None,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        except OSError as error:
            self.socket.close()
            raise FatalError(f"cannot start a process: {error}") from None
        finally:
            theirs.close()
        assert self.popen.stdin is not None
        self._stdin = self.popen.stdin
        # On stdin, since arguments may hold secrets that `ps` would show.
        with suppress(BrokenPipeError):
            pickle.dump(job, self._stdin)
            self._stdin.flush()

    def kill(self) -> None:
        """End it now, unless it has ended."""
        self.popen.kill()
        self.popen.wait()
        with suppress(BrokenPipeError):
            self._stdin.close()

    @property
    def fate(self) -> str:
        code = self.popen.returncode
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


def _main(function: str, descriptor: str) -> None:
    job = pickle.load(sys.stdin.buffer)
    # The function's own children get an empty stdin, and not the pipe.
    threading.Thread(target=_exit_at_end_of, args=[pipe := os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    connection = socket.socket(fileno=int(descriptor))
    connection.set_inheritable(False)
    call = pkgutil.resolve_name(function)
    # On Linux SIGIO then ends the process, even inside C code that lets no thread run.
    fcntl.fcntl(pipe, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
    call(connection, *pickle.loads(job))


def _exit_at_end_of(pipe: int) -> None:
    """The system closes the other end when the parent dies, also by kill -9."""
    os.read(pipe, 1)
    os._exit(1)


if __name__ == "__main__":
    _main(*sys.argv[1:])
