"""Loopback ports and addresses."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager


def loopback(number: int) -> str:
    """The address of the numbered host. All are distinct, and none is 127.0.0.1."""
    high, low = divmod(number, 250)
    return f"127.{1 + high // 250}.{high % 250}.{1 + low}"


def free_port() -> int:
    """A TCP port for a program that cannot choose its own."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def refusing_port() -> Iterator[int]:
    """A TCP port that refuses connections, held so that nobody else can listen on it meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextmanager
def dead_name_server() -> Iterator[str]:
    """The `ADDRESS:PORT` of a name server that fails every query at once."""
    with socket.socket(type=socket.SOCK_DGRAM) as holder:
        holder.bind(("127.0.0.1", 0))
        # A connected socket takes datagrams from its peer alone; all others get "port unreachable".
        holder.connect(holder.getsockname())
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def wait_for_port(port: int, server: subprocess.Popen, timeout: float = 30) -> bool:
    """Wait until `server` accepts connections. False if it exits first."""
    deadline = time.monotonic() + timeout
    while server.poll() is None:
        try:
            socket.create_connection(("127.0.0.1", port), timeout=1).close()
        except OSError:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{server.args[0]} did not open port {port} in {timeout} s") from None
            time.sleep(0.02)
        else:
            return True
    return False
