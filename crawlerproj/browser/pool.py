"""A bounded number of tabs, in a browser that is replaced when it has crashed or has done its share."""

import asyncio
import os
import signal
from contextlib import suppress
from typing import Self

from crawlerproj.browser.launching import Launcher
from crawlerproj.browser.messages import Answer, Network, RenderError, Rendering
from crawlerproj.browser.tab import Tab
from crawlerproj.config import Config
from crawlerproj.extract.caps import resident_bytes

from playwright.async_api import Browser, Error  # isort: skip

#: A tab's process gives little memory back.
PAGES_PER_TAB = 125
MEMORY_INTERVAL = 0.2


class _Running:
    """One browser, with its idle tabs."""

    def __init__(self, browser: Browser, max_memory: int) -> None:
        self.browser = browser
        self.idle: list[Tab] = []
        self.pages = self.busy = 0
        self.is_lost = False
        self._watching = asyncio.create_task(self._watch_memory(max_memory))

    async def close(self) -> None:
        self._watching.cancel()
        with suppress(Error):
            await self.browser.close()

    async def is_alive(self) -> bool:
        """`is_connected` hears of the browser's end later than a page does, and never of the driver's."""
        try:
            await (await self.browser.new_browser_cdp_session()).detach()
        except Error:
            self.is_lost = True
        return not self.is_lost

    async def _watch_memory(self, limit: int) -> None:
        """The browser's own limit is on a page's heap only, and not on its buffers or its DOM."""
        with suppress(Error):
            session = await self.browser.new_browser_cdp_session()
            while True:
                await asyncio.sleep(MEMORY_INTERVAL)
                processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"] if self.busy else ()
                for pid in (process["id"] for process in processes if process["type"] == "renderer"):
                    if (resident_bytes(pid) or 0) > limit:
                        with suppress(ProcessLookupError):
                            os.kill(pid, signal.SIGKILL)


class BrowserPool:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._launcher = Launcher(config.BROWSER_EXECUTABLE)
        self._running: _Running | None = None
        self._room = asyncio.Semaphore(config.BROWSER_TABS)
        self._replacing, self._repeating = asyncio.Lock(), asyncio.Lock()

    @classmethod
    async def start(cls, config: Config) -> Self:
        """Raise InputError now if no page could be rendered."""
        pool = cls(config)
        try:
            running = await pool._current()
            running.idle.append(tab := await Tab.open(running.browser, config))
            await tab.check_selector()
        except BaseException:
            await pool.close()
            raise
        return pool

    async def close(self) -> None:
        if self._running:
            await self._running.close()
        await self._launcher.stop()

    async def render(self, url: str, document: Answer, network: Network) -> Rendering:
        """Raise RenderError where that fails."""
        async with self._room:
            if rendering := await self._try(url, document, network, in_new_tab=False):
                return rendering
            # Another page may have been the cause. One at a time, only that one fails again.
            async with self._repeating:
                if rendering := await self._try(url, document, network, in_new_tab=True):
                    return rendering
        raise RenderError("it crashed the browser")

    async def _try(self, url: str, document: Answer, network: Network, *, in_new_tab: bool) -> Rendering | None:
        """Return None where it failed, and another page may be the cause."""
        running, tab = await self._current(), None
        running.pages += 1
        running.busy += 1
        try:
            is_new = in_new_tab or not running.idle
            tab = await Tab.open(running.browser, self._config) if is_new else running.idle.pop()
            rendering = await tab.render(url, document, network)
            if tab.pages < PAGES_PER_TAB and not rendering.unsettled and await tab.empty(url):
                running.idle.append(tab)
                # A second try has left one tab too many.
                tab = running.idle.pop(0) if len(running.idle) + running.busy > self._config.BROWSER_TABS + 1 else None
            return rendering
        except (Error, RenderError) as error:
            if not await running.is_alive() or (tab and tab.may_be_spoiled):
                return None
            raise RenderError(error.message.partition("\n")[0] if isinstance(error, Error) else error) from None
        finally:
            if tab:
                await tab.close()
            running.busy -= 1
            if running is not self._running and not running.busy:
                await running.close()

    async def _current(self) -> _Running:
        async with self._replacing:
            old = self._running
            if old and not old.is_lost and old.pages < self._config.BROWSER_RECYCLE_PAGES:
                return old
            self._running = None
            if old and not old.busy:
                await old.close()
            if old and old.is_lost:
                await self._launcher.stop()
            self._running = _Running(await self._launcher.launch(), self._config.BROWSER_MAX_MEMORY)
            return self._running
