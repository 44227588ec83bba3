"""The requests of one page: which are made, and which the page is waited for."""

import asyncio
import base64
import re
from collections import Counter
from contextlib import nullcontext, suppress
from time import time
from typing import Any

from playwright.async_api import CDPSession, Error

from crawlerproj.browser.messages import Answer, Asked, Network
from crawlerproj.urls import WEB_SCHEMES

MAX_REQUESTS = 1000
#: From this request for one thing on, a page is taken to be polling.
POLLING = 3

# The rest add nothing to the DOM, or never end. A frame is a link, and so a page of its own. `Other` is for workers.
_TYPES = frozenset({"Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other"})
_UNWANTED = re.compile(r"prefetch|^image/|^text/event-stream")
_TIME_OR_CHANCE = re.compile(r"(?<!\d)(?:0\.\d{9,}|(\d{10})[\d.]*)")
# These are about the body as it was sent, or would keep a page from being read, or start requests of their own.
_DROPPED = re.compile(rb"(?i)content-(?:encoding|length|disposition|security-policy.*)|transfer-encoding|link|refresh")
_FRESHNESS = re.compile(rb"(?i)age|cache-control|date|expires|pragma|vary").fullmatch
_IS_TOKEN = re.compile(rb"[\w!#$%&'*+.^`|~-]+").fullmatch


class Traffic:
    def __init__(self, session: CDPSession, document: Answer, network: Network) -> None:
        self._session = session
        self._document: Answer | None = document
        self._network = network
        self._times: Counter[tuple[str, bytes]] = Counter()
        self._pending: dict[asyncio.Task[None], Asked | None] = {}
        self._fetching: list[tuple[Asked, asyncio.Task[Answer | None]]] = []
        self._polling = asyncio.Lock()
        #: How many requests other than polls were begun.
        self.count = 0

    @property
    def is_pending(self) -> bool:
        return bool(self._pending)

    @property
    def is_queued(self) -> bool:
        """Whether the page waits for a host's turn, which is not its own doing."""
        return any(
            asked and not asked.is_poll and self._network.is_queued(asked.url) for asked in self._pending.values()
        )

    async def drain(self, seconds: float) -> bool:
        """Wait until all requests but polls have their answers, and tell whether that was soon enough."""
        while tasks := [task for task, asked in self._pending.items() if not (asked and asked.is_poll)]:
            if (await asyncio.wait(tasks, timeout=seconds))[1]:
                return False
        return True

    def close(self) -> None:
        for task in [*self._pending, *(task for _, task in self._fetching)]:
            task.cancel()

    def take(self, event: dict[str, Any]) -> None:
        """Take a `Fetch.requestPaused`."""
        answer: Answer | asyncio.Task[Answer | None] | None = None
        asked = None
        if event["resourceType"] == "Document":
            answer, self._document = self._document, None
        elif self._document:
            return  # It is from the tab's last page.
        elif asked := self._admit(event):
            asked, answer = self._begin(asked)
        task = asyncio.create_task(self._answer(event, answer))
        self._pending[task] = asked
        task.add_done_callback(self._pending.pop)

    def _admit(self, event: dict[str, Any]) -> Asked | None:
        request = event["request"]
        url, headers = request["url"], {name.title(): value for name, value in request["headers"].items()}
        if event["resourceType"] not in _TYPES or not url.startswith(WEB_SCHEMES) or self.count >= MAX_REQUESTS:
            return None
        if any(_UNWANTED.search(headers.get(name, "")) for name in ("Sec-Purpose", "Purpose", "Accept")):
            return None
        body = b"".join(base64.b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", ()))
        return Asked(url, request["method"], headers, body)

    def _begin(self, asked: Asked) -> tuple[Asked, asyncio.Task[Answer | None]]:
        """Parts of a page that ask for one thing at once share the answer, and are not taken for polls."""
        if len(self._pending) >= MAX_REQUESTS:
            self.count = MAX_REQUESTS  # Even polls have a limit.
        self._fetching = [(other, task) for other, task in self._fetching if not task.done()]
        for other, task in self._fetching:
            if other._replace(is_poll=False) == asked:
                return other, task
        self._times[key := (asked.method + _TIME_OR_CHANCE.sub(_unless_cache_buster, asked.url), asked.body)] += 1
        asked = asked._replace(is_poll=self._times[key] >= POLLING)
        self.count += not asked.is_poll
        self._fetching.append((asked, asyncio.create_task(self._fetch(asked))))
        return self._fetching[-1]

    async def _fetch(self, asked: Asked) -> Answer | None:
        # Polls would pile up behind a host's delay.
        async with self._polling if asked.is_poll else nullcontext():
            return await self._network.fetch(asked)

    async def _answer(self, event: dict[str, Any], answer: Answer | asyncio.Task[Answer | None] | None) -> None:
        request_id = event["requestId"]
        if isinstance(answer, asyncio.Task):
            answer = await answer
        if answer and answer.status == 200 and event["resourceType"] in ("Script", "Stylesheet"):
            # The tab then keeps it, compiled, for its next page.
            headers = [pair for pair in answer.headers if not _FRESHNESS(pair[0])]
            answer = answer._replace(headers=[*headers, (b"Cache-Control", b"max-age=86400")])
        # The page may have given the request up, or have ended.
        with suppress(Error):
            if answer is None:
                await self._session.send("Fetch.failRequest", {"requestId": request_id, "errorReason": "Aborted"})
            else:
                await self._session.send("Fetch.fulfillRequest", {"requestId": request_id} | _for_devtools(answer))


def _unless_cache_buster(number: re.Match[str]) -> str:
    """A long number that is neither random nor the present time is an id."""
    return number[0] if number[1] and abs(int(number[1]) - time()) > 3600 else ""


def _for_devtools(answer: Answer) -> dict[str, Any]:
    lines = (b"%b: %b" % pair for pair in answer.headers if _IS_TOKEN(pair[0]) and not _DROPPED.fullmatch(pair[0]))
    return {
        "responseCode": answer.status,
        # Without one, the browser refuses a status that it does not know.
        "responsePhrase": "OK",
        "binaryResponseHeaders": base64.b64encode(b"\0".join(line.replace(b"\0", b" ") for line in lines)).decode(),
        "body": base64.b64encode(answer.body).decode(),
    }
