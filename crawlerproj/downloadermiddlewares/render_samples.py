"""`render=auto`: a few pages of each group are rendered, and what that showed is a note for all workers."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from weakref import WeakValueDictionary
from zlib import crc32

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.browser.sampling import essence_of, group_of
from crawlerproj.downloader.responses import content_type_of
from crawlerproj.errors import UrlError
from crawlerproj.frontier.messages import Note
from crawlerproj.policy.robots import DAY
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import Visit

#: So many pages that rendering does not change show that their group needs none.
SAMPLES = 3
#: Of its further pages, one in so many is rendered all the same.
RECHECK = 50
#: Of a host. The pages of further groups are all rendered.
MAX_GROUPS = 500
#: Begins the name of a note. It holds `_NEEDED`, or the number of samples so far.
_PREFIX = "render "
_NEEDED = "needed"

Render = Callable[[], Awaitable[Response]]


class Samples(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def render_if_needed(self, visit: Visit, response: Response, render: Render) -> Response:
        url, notes = visit.entry.url, visit.notes
        try:
            group = group_of(response.body, url, content_type_of(response))
        except UrlError:
            return response  # Reading it will fail in the same way.
        if group is None:
            return response
        name = _PREFIX + group
        if "#" in url or (not notes.text(name) and len(notes.names(_PREFIX)) >= MAX_GROUPS):
            return await render()
        if notes.text(name) not in (_NEEDED, str(SAMPLES)):
            # One sample at a time, or all the pages in hand would be one.
            self.worker.lease_loop.release(visit)
            async with self._locks.setdefault(name, asyncio.Lock()):
                if notes.text(name) not in (_NEEDED, str(SAMPLES)):
                    return await self._sample(visit, name, response, render)
        if notes.text(name) == _NEEDED:
            return await render()
        return response if crc32(url.encode()) % RECHECK else await self._sample(visit, name, response, render)

    async def _sample(self, visit: Visit, name: str, response: Response, render: Render) -> Response:
        is_changed = True  # A redirect ends in an exception.
        try:
            rendered = await render()
            is_changed = self._is_changed(visit, response, rendered)
        except asyncio.CancelledError:
            is_changed = False
            raise
        finally:
            if is_changed:
                self._learn(visit, name, _NEEDED)
        if not is_changed and (known := visit.notes.text(name)) != _NEEDED:
            self._learn(visit, name, str(min(SAMPLES, int(known or 0) + 1)))
        return rendered

    def _is_changed(self, visit: Visit, response: Response, rendered: Response) -> bool:
        spec = self.worker.spec
        url, content_type = visit.entry.url, content_type_of(response)
        essence = partial(essence_of, url=url, content_type=content_type, check=spec.check, text=bool(spec.text))
        try:
            return rendered is response or essence(rendered.body) != essence(response.body)
        except UrlError:
            return True

    def _learn(self, visit: Visit, name: str, value: str) -> None:
        if value == _NEEDED and visit.notes.text(name) == str(SAMPLES):
            self.worker.summary_notes.add("late_render", visit.entry.url, "")
        self.worker.lease_loop.write_note(visit.notes, Note(visit.entry.host, name, value, DAY))
