"""Blocking calls that may never return."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


async def in_daemon_thread(call: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, except that a call stuck on a pipe does not keep the process from ending."""
    future: Future[T] = Future()
    threading.Thread(target=fulfil, args=(future, call), daemon=True).start()
    return await asyncio.wrap_future(future)


def fulfil(future: Future[T], call: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
