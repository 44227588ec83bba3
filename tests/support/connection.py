"""The server's end of one connection, with the kernel's arrival time for what it reads.

A clock read in Python says when the server got round to a request. On a busy machine that can be tens of
milliseconds late, and makes two well-spaced requests look close. The kernel's stamp says when the bytes came.
"""

import asyncio
import socket
import ssl
import struct
import sys
import time
from collections.abc import Callable

# Linux's value, which the socket module does not name.
_SO_TIMESTAMPNS = 35
_TIMESPEC = struct.Struct("ll")


def stamp_arrivals(listener: socket.socket) -> None:
    if sys.platform == "linux":
        listener.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)


class Connection:
    def __init__(self, sock: socket.socket, tls: ssl.SSLContext | None, on_hang_up: Callable[[], object]):
        sock.setblocking(False)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        #: When the latest bytes came, by `time.time`.
        self.arrived = 0.0
        self._socket = sock
        self._on_hang_up = on_hang_up
        self._loop = asyncio.get_running_loop()
        self._buffer = bytearray()
        self._readable = asyncio.Event()
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = tls.wrap_bio(self._incoming, self._outgoing, server_side=True) if tls else None
        self._loop.add_reader(sock, self._receive)

    async def read_until(self, separator: bytes) -> bytes:
        while (position := self._buffer.find(separator)) < 0:
            if self._buffer.startswith(b"\x16\x03"):
                raise ConnectionError("a TLS hello, on a port that has no TLS")
            await self._fill()
        return await self.read(position + len(separator))

    async def read(self, size: int) -> bytes:
        while len(self._buffer) < size:
            await self._fill()
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    async def write(self, data: bytes) -> None:
        if self._tls:
            self._tls.write(data)
            data = self._outgoing.read()
        await self._loop.sock_sendall(self._socket, data)

    def close(self, reset: bool = False) -> None:
        self._loop.remove_reader(self._socket)
        self._loop.remove_writer(self._socket)
        try:
            if reset:
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            elif self._tls:
                self._say_goodbye()
        except OSError:
            pass  # The client has gone already.
        self._socket.close()

    def _say_goodbye(self) -> None:
        try:
            self._tls.unwrap()
        except ssl.SSLWantReadError:
            self._socket.send(self._outgoing.read())

    async def _fill(self) -> None:
        self._readable.clear()
        await self._readable.wait()

    def _receive(self) -> None:
        try:
            data, stamps, _, _ = self._socket.recvmsg(65536, socket.CMSG_SPACE(_TIMESPEC.size))
            self._buffer += self._decrypt(data) if self._tls else data
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._loop.remove_reader(self._socket)
            self._on_hang_up()
            return
        seconds, nanoseconds = _TIMESPEC.unpack(stamps[0][2]) if stamps else (time.time(), 0)
        self.arrived = seconds + nanoseconds / 1e9
        self._readable.set()

    def _decrypt(self, data: bytes) -> bytes:
        self._incoming.write(data)
        plain = b""
        try:
            while part := self._tls.read(65536):
                plain += part
        except ssl.SSLWantReadError:
            pass
        finally:
            if self._outgoing.pending:  # Handshake messages and alerts, which fit any socket buffer.
                self._socket.send(self._outgoing.read())
        return plain
