"""The helper processes that extract text. Unlike a thread, one can be stopped inside a library's C code."""

import asyncio
import math
import os
import signal
import subprocess
import sys
from multiprocessing.connection import Pipe
from time import monotonic

from crawlerproj.errors import FatalError, UrlError
from crawlerproj.extract.text.source import TextFields, TextSource

#: The event loop stands still for so many seconds of a page, as it does for its links. So a worker keeps to one core
#: and one helper, until a page takes longer and is left to run beside the crawl.
QUICK = 0.05
MAX_HELPERS = 8


class HelperPool:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._idle: list[_Helper] = []
        self._busy = 0
        self._is_starting = False
        #: No further page is begun after this, until the event loop has served its sockets.
        self._yield_at = math.inf
        # A lock would let one page on for each iteration of the event loop, and its queue would never clear.
        self._changed = asyncio.Event()

    async def extract(self, source: TextSource) -> TextFields:
        """Raise UrlError if the page ends its helper, by running out of time or otherwise."""
        # The pages that arrive while a helper starts can all use that one.
        while self._is_starting or self._busy == MAX_HELPERS or monotonic() > self._yield_at:
            self._changed.clear()
            await self._changed.wait()
        if self._yield_at == math.inf:
            self._yield_at = monotonic() + QUICK
            asyncio.get_running_loop().call_soon(self._resume)
        self._busy += 1
        try:
            helper = await self._take()
            fields = await helper.extract(source)
            self._idle.append(helper)
            return fields
        finally:
            self._busy -= 1
            self._changed.set()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stop()

    def _resume(self) -> None:
        self._yield_at = math.inf
        self._changed.set()

    async def _take(self) -> "_Helper":
        while self._idle:
            if (helper := self._idle.pop()).is_alive:
                return helper
            helper.stop()
        self._is_starting = True
        try:
            await (helper := _Helper(self._timeout)).receive()
        except (OSError, UrlError) as error:
            raise FatalError(f"cannot start the process that extracts text: {error}") from None
        finally:
            self._is_starting = False
            self._changed.set()
        return helper


class _Helper:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "crawlerproj.extract.text.helper", str(theirs.fileno()), str(timeout)],
                # The helper ends when this closes.
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # scrapyd loads the project from an egg.
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                # Ctrl-C is for the crawl, which may want the pages in hand finished.
                start_new_session=True,
            )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    async def extract(self, source: TextSource) -> TextFields:
        try:
            self._connection.send(source)
        except OSError:
            raise self._ended() from None
        return await self.receive(QUICK)

    async def receive(self, blocking: float = 0) -> TextFields:
        try:
            if not self._connection.poll(blocking):
                await self._until_readable()
            fields: TextFields = self._connection.recv()
        except (EOFError, OSError):
            raise self._ended() from None
        except asyncio.CancelledError:
            self.stop()
            raise
        return fields

    def stop(self) -> None:
        self._connection.close()
        self._process.kill()
        self._process.communicate()

    async def _until_readable(self) -> None:
        loop, readable, descriptor = asyncio.get_running_loop(), asyncio.Event(), self._connection.fileno()
        loop.add_reader(descriptor, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(descriptor)
            os.set_blocking(descriptor, True)  # uvloop has changed that.

    def _ended(self) -> UrlError:
        self.stop()
        if (code := self._process.returncode) == -signal.SIGALRM:
            return UrlError("too_complex", f"extracting it took more than {self._timeout:g} s (TEXT_TIMEOUT)")
        cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        return UrlError("failed", f"the process that extracts text ended ({cause})")
