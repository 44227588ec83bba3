"""Ctrl-C during start-up, when nothing has begun that would need putting away."""

import os
import signal
import threading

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


def _exit(number: int, frame: object) -> None:
    try:
        os.write(2, f"{STOPPED}\n".encode())
    finally:
        os._exit(EXIT_CODE)
