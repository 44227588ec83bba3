"""One tab, which renders one page after another. It has a process and a storage of its own, emptied between pages."""

import asyncio
import json
from collections.abc import Coroutine
from contextlib import suppress
from importlib.resources import files
from time import monotonic
from typing import Any, Self, TypeVar

from playwright.async_api import Browser, CDPSession, Error, Frame, Page

from crawlerproj.browser.messages import Answer, Network, RenderError, Rendering
from crawlerproj.browser.traffic import MAX_REQUESTS, Traffic
from crawlerproj.config import Config
from crawlerproj.errors import InputError
from crawlerproj.urls import WEB_SCHEMES, origin_of

T = TypeVar("T")

#: The seconds for which a page must be still, twice in a row.
STILL = 0.06
#: A timer or a poll is waited for if it comes within so many seconds of the page's last growth.
HORIZON = 3.0
#: The seconds that a page gets to be read, and to be left.
GRACE = 5.0
#: A page that waits for an answer is looked at this often, since it may leave meanwhile.
PATIENCE = 1.0
_TICK = 0.1


class Tab:
    def __init__(self, page: Page, session: CDPSession, config: Config) -> None:
        self.pages = 0
        self._has_arrived = False
        self._page, self._session, self._config = page, session, config
        self._traffic: Traffic | None = None
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        page.on("crash", self._end)
        page.on("close", self._end)
        page.on("framenavigated", self._arrive)
        session.on("Fetch.requestPaused", lambda event: self._traffic.take(event) if self._traffic else None)

    @classmethod
    async def open(cls, browser: Browser, config: Config) -> Self:
        context = await browser.new_context(
            user_agent=config.USER_AGENT, accept_downloads=False, service_workers="block", reduced_motion="reduce"
        )
        await context.add_init_script(files(__package__).joinpath("page.js").read_text(encoding="utf-8"))
        page = await context.new_page()
        # Playwright's own routes do not see where a redirect leads.
        session = await context.new_cdp_session(page)
        await session.send("Fetch.enable")
        return cls(page, session, config)

    async def check_selector(self) -> None:
        if selector := self._config.BROWSER_WAIT_FOR:
            try:
                await self._page.evaluate("selector => void document.querySelector(selector)", selector)
            except Error:
                raise InputError(f"setting BROWSER_WAIT_FOR must be a CSS selector, not {selector!r}") from None

    async def render(self, url: str, document: Answer, network: Network) -> Rendering:
        """After a RenderError or an Error, the tab is of no further use."""
        self.pages += 1
        self._has_arrived = False
        self._traffic = traffic = Traffic(self._session, document, network)
        rendering, limit = Rendering(url=url), self._config.BROWSER_TIMEOUT
        waited = f"{GRACE:g} s of the page's going quiet"
        try:
            try:
                await self._within(limit, self._run(rendering, traffic))
            except TimeoutError:
                waited = f"{limit:g} s (BROWSER_TIMEOUT)"
                rendering.unsettled = f"{rendering.unsettled or 'it was not quiet'} after {waited}"
            if traffic.count >= MAX_REQUESTS:
                rendering.unsettled = f"it made more than {MAX_REQUESTS:,} requests"
            if not rendering.has_left:
                await self._read(rendering, waited)
        finally:
            traffic.close()
            self._traffic = None
        return rendering

    async def empty(self, url: str) -> bool:
        """Leave nothing of a page for the next, and tell whether that worked. A blank page would cost a third more."""
        storage = {"origin": origin_of(url), "storageTypes": "all"}
        try:
            is_stopped: bool = await self._within(GRACE, self._call("stop"))
            await self._within(GRACE, self._session.send("Storage.clearDataForOrigin", storage))
        except (Error, RenderError, TimeoutError):
            return False
        return is_stopped

    @property
    def has_crashed(self) -> bool:
        return self._ended.done()

    @property
    def may_be_spoiled(self) -> bool:
        """Whether an earlier page may be the cause of this one's failure."""
        return self.pages > 1 and (self.has_crashed or not self._has_arrived)

    async def close(self) -> None:
        with suppress(Error):
            await self._page.context.close()

    async def _run(self, rendering: Rendering, traffic: Traffic) -> None:
        if "#" in rendering.url and self.pages > 1:
            await self._call("makeWay")
            self._has_arrived = False
        if error := (await self._session.send("Page.navigate", {"url": rendering.url})).get("errorText"):
            raise RenderError(f"the browser refused it with {error}")
        look = await self._until_quiet(rendering, traffic, 0)
        for _ in range(0 if rendering.has_left else self._config.BROWSER_SCROLLS):
            size = look["size"]
            if (
                not await self._call("scroll")
                or (look := await self._until_quiet(rendering, traffic, size))["size"] <= size
            ):
                return
        if self._config.BROWSER_SCROLLS and not rendering.has_left:
            rendering.remarks.append(f"it still grew at scroll {self._config.BROWSER_SCROLLS} (BROWSER_SCROLLS)")

    async def _until_quiet(self, rendering: Rendering, traffic: Traffic, size: int) -> dict[str, Any]:
        grown_at = monotonic()
        while True:
            is_drained = await traffic.drain(PATIENCE)
            count = traffic.count
            look: dict[str, Any] = await self._call("look", STILL * 1000, self._config.BROWSER_WAIT_FOR)
            rendering.unsettled = None if look["is_found"] else "nothing matched BROWSER_WAIT_FOR"
            # Many pages note in their URL how far they are scrolled.
            if not look["was_scrolled"]:
                rendering.url, rendering.has_left = look["destination"] or look["url"], bool(look["destination"])
            if rendering.has_left:
                return look
            is_ready = is_drained and look["is_loaded"] and look["is_found"]
            if look["size"] > size or traffic.count > count or not is_ready:
                size, grown_at = max(size, look["size"]), monotonic()
                continue
            left = grown_at + HORIZON - monotonic()
            is_due = look["next_timer"] is not None and look["next_timer"] <= left
            if left <= 0 or not (is_due or traffic.is_pending or look["may_be_busy"]):
                return look

    async def _read(self, rendering: Rendering, waited: str) -> None:
        limit = self._config.DOWNLOAD_MAXSIZE or 2**31
        try:
            content = await self._within(GRACE, self._call("read", limit))
        except TimeoutError:
            raise RenderError(f"a script did not end within {waited}") from None
        if content["markup"] is None:
            raise RenderError(f"it grew to more than {limit:,} characters (DOWNLOAD_MAXSIZE)")
        rendering.markup = content["markup"]
        rendering.remarks += (f"it tried to open {what}" for what in content["refused"])
        if not rendering.url.startswith(WEB_SCHEMES):
            raise RenderError("it left the web")

    async def _call(self, name: str, *arguments: object) -> Any:
        # Playwright's `evaluate` would count as a user's gesture, after which a page may open windows.
        expression = f"__crawlerproj.{name}(...{json.dumps(arguments)})"
        options = {"expression": expression, "awaitPromise": True, "returnByValue": True}
        reply = await self._session.send("Runtime.evaluate", options)
        if "exceptionDetails" in reply:
            raise RenderError("its scripts kept it from being read")
        return reply["result"].get("value")

    async def _within(self, seconds: float, work: Coroutine[Any, Any, T]) -> T:
        """The clock stands still while the page waits for a host's turn."""
        task = asyncio.create_task(work)
        ends: list[asyncio.Future[Any]] = [task, self._ended]
        try:
            while seconds > 0:
                await asyncio.wait(ends, timeout=_TICK, return_when=asyncio.FIRST_COMPLETED)
                if self.has_crashed:
                    raise RenderError("it crashed its tab, or took more than BROWSER_MAX_MEMORY")
                if task.done():
                    return task.result()
                seconds -= 0 if self._traffic and self._traffic.is_queued else _TICK
            raise TimeoutError
        finally:
            task.cancel()
            task.add_done_callback(lambda _: task.cancelled() or task.exception())

    def _arrive(self, frame: Frame) -> None:
        self._has_arrived |= frame.parent_frame is None

    def _end(self, page: Page) -> None:
        if not self._ended.done():
            self._ended.set_result(None)
