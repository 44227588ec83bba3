"""A TCP connection to whichever of a host's addresses answers."""

import asyncio
import errno
import os
import socket
from collections import deque
from functools import partial

from crawlerproj.errors import UrlError
from crawlerproj.net.connection import Connection
from crawlerproj.net.resource_limits import is_shortage

MAX_ADDRESSES = 8
#: How long one address may be silent before the next is tried.
ATTEMPT_SECONDS = 2.0


class UnreachableError(UrlError):
    """Nothing came back, not even a refusal, so the fault may lie with this machine's network."""


async def dial(addresses: list[str], port: int, seconds: float, local_address: str | None = None) -> Connection:
    """Try addresses in turn, not at once, so that a request never holds two sockets.

    A silent address goes to the back of the queue, and the last one left is waited for without end: the caller sets
    the deadline, and `seconds` tells how far off it is.
    """
    loop = asyncio.get_running_loop()
    queue = deque(addresses[:MAX_ADDRESSES])
    attempt_seconds = min(ATTEMPT_SECONDS, seconds / len(queue))
    failures: list[tuple[str, OSError]] = []
    while queue:
        address = queue.popleft()
        try:
            async with asyncio.timeout(attempt_seconds if queue else None):
                _, connection = await loop.create_connection(
                    partial(Connection, address),
                    address,
                    port,
                    local_addr=(local_address, 0) if local_address else None,
                )
        except TimeoutError:
            queue.append(address)
            attempt_seconds *= 1.5
        except OSError as error:
            if is_shortage(error):
                raise
            if error.errno == errno.EADDRNOTAVAIL and ":" not in address and port and not local_address:
                raise OSError(errno.ENOBUFS, "No local port is free") from error
            failures.append((address, error))
        else:
            return connection
    # That this machine has no route for IPv6 says less than a refusal does.
    address, failure = min(failures, key=lambda failed: not isinstance(failed[1], ConnectionRefusedError))
    reason = os.strerror(failure.errno) if failure.errno and failure.errno > 0 else str(failure)
    kind = UrlError if isinstance(failure, ConnectionError) else UnreachableError
    raise kind("refused", f"cannot connect to {address} on port {port}: {reason.lower()}")


async def any_answers(servers: list[tuple[str, int]], seconds: float) -> bool:
    """Tell whether any of these addresses and ports takes or refuses a connection. Nothing is sent on it."""
    for address, port in reversed(servers):
        try:
            async with asyncio.timeout(seconds / len(servers)):
                (await dial([address], port, seconds)).close()
        except (TimeoutError, UnreachableError):
            continue
        except UrlError:
            pass
        return True
    return False


def has_route(address: str) -> bool:
    """Tell whether this machine knows a way to an address. Connecting a datagram socket sends nothing."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect((address, 9))
    except OSError as error:
        return error.errno not in (errno.ENETUNREACH, errno.ENETDOWN)
    return True
