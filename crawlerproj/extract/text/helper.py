"""A helper process of pool.py: it answers each source with its fields.

The kernel ends it, at the time limit or when the crawl is gone. A handler in Python would have to wait for C code.
"""

import fcntl
import os
import resource
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from crawlerproj.errors import UrlError
from crawlerproj.extract.text.reading import read_text
from crawlerproj.extract.text.source import TextFields, TextSource

MAX_MEMORY = 2_000_000_000


def serve(connection: "Connection[TextFields, TextSource]", timeout: float) -> None:
    for number in (signal.SIGALRM, signal.SIGIO):
        signal.signal(number, signal.SIG_DFL)
    # Nothing is ever written to stdin, so SIGIO means that its other end has closed.
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)
    with suppress(ValueError):  # The limit is lower already.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    # The parser nests up to 512 elements, and a walk takes two calls for each.
    sys.setrecursionlimit(2000)
    connection.send({})
    while True:
        source = connection.recv()
        signal.setitimer(signal.ITIMER_REAL, min(timeout, 1e6))
        fields = _read(source)
        signal.setitimer(signal.ITIMER_REAL, 0)
        connection.send(fields)


def _read(source: TextSource) -> TextFields:
    try:
        return read_text(source)
    except UrlError as error:
        return {"warning": error.detail}
    except MemoryError:
        return {"warning": f"extracting it took more than {MAX_MEMORY:,} bytes of memory"}
    except Exception as error:
        return {"warning": f"extracting it raised {error!r:.200}"}


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])), float(sys.argv[2]))
