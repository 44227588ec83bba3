"""Calls to several shards at once."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


async def fan_out(calls: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like `asyncio.gather`, but a failure ends the other calls, which might wait for ever, and one needs no task."""
    waiting = list(calls)
    if len(waiting) <= 1:
        return [await call for call in waiting]
    tasks = [asyncio.create_task(call) for call in waiting]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        for task in tasks:
            task.cancel()
        raise
