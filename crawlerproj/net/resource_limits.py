"""Failures that are this machine's and say nothing about a host."""

import errno
import resource
import socket
import sys

_SHORTAGES = frozenset({errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM})


def is_shortage(error: OSError) -> bool:
    """Tell whether the system ran out of files or memory."""
    # Subclasses such as SSLError number their errors in their own way.
    return type(error) is OSError and error.errno in _SHORTAGES


def raise_if_short() -> None:
    """Raise the OSError that opening a socket gives right now, if it gives one."""
    socket.socket().close()


def open_files_limit() -> int:
    """Return how many files this process may have open."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit
