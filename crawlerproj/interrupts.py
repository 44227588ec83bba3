"""Ctrl-C during start-up, when nothing has begun that would need putting away."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPPED, EXIT_CODE = "Stopped.", 130


def exit_on_interrupt() -> None:
    """Have Ctrl-C end the process at once. Inside an import, KeyboardInterrupt can be lost or become another error."""
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit)


def raise_on_interrupt() -> None:
    """Have Ctrl-C raise KeyboardInterrupt again."""
    if signal.getsignal(signal.SIGINT) is _exit:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def exiting_on_interrupt() -> Iterator[None]:
    """For a long step in the main thread that blocks the event loop, on which Scrapy's own handlers would wait."""
    handlers = {number: signal.signal(number, _exit) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _exit(number: int, frame: object) -> None:
    try:
        os.write(2, f"{STOPPED}\n".encode())
    finally:
        os._exit(EXIT_CODE)
