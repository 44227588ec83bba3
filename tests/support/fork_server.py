"""Runs `python -m scrapy` as a fork of a process that has made the imports, which are most of a short command's cost.

The fork is a process like any other, with its own arguments, environment, folder and streams.
"""

import gc
import io
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

_PRELOADED = (
    *(f"scrapy.{name}" for name in ("commands", "downloadermiddlewares", "extensions", "spidermiddlewares", "spiders")),
    *(f"crawlerproj.{name}" for name in ("addon", "commands", "extensions", "report", "scheduler", "spiders")),
    "crawlerproj.downloadermiddlewares",
)
_sending = threading.Lock()


class Fork:
    """As much of Popen as the tests use."""

    def __init__(self, arguments, *, cwd, env, streams):
        self.returncode = None
        self._replies, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        order = json.dumps([arguments, os.path.realpath(cwd), env]).encode()
        with theirs, _sending:
            socket.send_fds(_server()[0], [order], [*streams, theirs.fileno()])
        self.pid = int(self._replies.recv(20))

    def poll(self, timeout=0):
        if self.returncode is None and select.select([self._replies], [], [], timeout)[0]:
            with self._replies:
                self.returncode = int(self._replies.recv(20))
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired("scrapy", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _server():
    """It ends when this process does, and its socket closes."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with theirs:
        command, root = [sys.executable, "-m", __name__], Path(__file__).parents[2]
        return ours, subprocess.Popen(command, cwd=root, env=env, stdin=theirs, stdout=subprocess.DEVNULL)


def _preload():
    sys.argv[0] = find_spec("scrapy.__main__").origin
    for package in map(import_module, _PRELOADED):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    for name in (
        "scrapy.cmdline",
        "scrapy.core.downloader.handlers.http11",
        "twisted.internet.asyncioreactor",
        "uvloop",
    ):
        import_module(name)
    gc.freeze()


def _serve():
    """Return, in each fork, its order and its streams."""
    orders, replies = socket.socket(fileno=os.dup(0)), {}
    while True:
        for ready in select.select([orders, *replies], [], [])[0]:
            if ready is not orders:
                pid, reply = replies.pop(ready)
                os.close(ready)
                with reply, suppress(OSError):
                    reply.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                continue
            order, descriptors, _, _ = socket.recv_fds(orders, 1 << 20, 4)
            if not order:
                sys.exit()
            *streams, reply = *descriptors[:3], socket.socket(fileno=descriptors[3])
            if not (pid := os.fork()):
                for other in (orders, reply, *(each for _, each in replies.values())):
                    other.close()
                return json.loads(order), [*streams, *replies]
            reply.send(b"%d" % pid)
            replies[os.pidfd_open(pid)] = pid, reply
            for stream in streams:
                os.close(stream)


def _become(order, descriptors):
    arguments, folder, env = order
    for number, descriptor in enumerate(descriptors):
        if number < 3:
            os.dup2(descriptor, number)
        os.close(descriptor)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        raw = open(number, "wb" if number else "rb", closefd=False)  # noqa: SIM115
        errors = "backslashreplace" if name == "stderr" else "strict"
        stream = io.TextIOWrapper(raw, "utf-8", errors, line_buffering=name == "stderr" or raw.isatty())
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.path[0], sys.argv[1:] = folder, arguments
    # As when the `scrapy` command imports the package.
    import_module("crawlerproj.interrupts").exit_on_interrupt()
    runpy.run_module("scrapy", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _preload()
    _become(*_serve())
