"""Calls between a parent and one child, over a socket that no other process has."""

import asyncio
import itertools
import pickle
import socket
from contextlib import suppress
from typing import Any, Self

import cloudpickle

from crawlerproj.pool.exceptions import PackedError

_LENGTH_BYTES = 8
_BUFFER_BYTES = 1 << 22


def pickled(value: object) -> bytes:
    """cloudpickle also takes lambdas and classes that were made at run time, but is slower."""
    try:
        return pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return bytes(cloudpickle.dumps(value))


class CallChannel:
    """Each end calls the methods of the other's `handler`. If the other has gone, a call never returns."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, handler: object) -> None:
        self._reader, self._writer, self._handler = reader, writer, handler
        self._numbers = itertools.count(1)
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._answering: set[asyncio.Task[None]] = set()
        self._reading = asyncio.create_task(self._read())

    @classmethod
    async def open(cls, connection: socket.socket, handler: object) -> Self:
        return cls(*await asyncio.open_unix_connection(sock=connection, limit=_BUFFER_BYTES), handler)

    async def call(self, method: str, *arguments: object) -> Any:
        """Return or raise what a coroutine of the other end does."""
        number = next(self._numbers)
        self._send(number, method, arguments)
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        return await reply

    def notify(self, method: str, *arguments: object) -> None:
        """Have a plain method of the other end called."""
        self._send(None, method, arguments)

    def close(self) -> None:
        self._reading.cancel()
        self._writer.close()

    def _send(self, *message: object) -> None:
        data = pickled(message)
        if not self._writer.is_closing():
            self._writer.write(len(data).to_bytes(_LENGTH_BYTES) + data)

    async def _read(self) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                length = int.from_bytes(await self._reader.readexactly(_LENGTH_BYTES))
                self._receive(*pickle.loads(await self._reader.readexactly(length)))

    def _receive(self, number: int | None, method: str | None, values: tuple[Any, ...]) -> None:
        if method and number:
            self._answering.add(task := asyncio.create_task(self._answer(number, method, values)))
            task.add_done_callback(self._answering.discard)
        elif method:
            asyncio.get_running_loop().call_soon(getattr(self._handler, method), *values)
        elif number and not (reply := self._replies.pop(number)).cancelled():
            result, error = values
            if error is None:
                reply.set_result(result)
            else:
                reply.set_exception(error.unpack())

    async def _answer(self, number: int, method: str, arguments: tuple[Any, ...]) -> None:
        try:
            self._send(number, None, (await getattr(self._handler, method)(*arguments), None))
        except Exception as error:
            self._send(number, None, (None, PackedError.of(error)))
