"""The middleware behind `-a exif=true`: the head of each image, more where need be, and all of it if it has a position.

Each further request goes back through the frontier, so that it is as polite as any.
"""

import asyncio
import base64
import re
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.downloader.responses import content_type_of, full_size
from crawlerproj.downloader.stored_requests import Added
from crawlerproj.extract.failures import as_url_error
from crawlerproj.extract.mime import sniff
from crawlerproj.images.heif import is_heif
from crawlerproj.images.position import HEAD_BYTES, MAX_BYTES, Missing, OverBudgetError, find_position
from crawlerproj.job.entry_state import IMAGE, ROBOTS, SITEMAP
from crawlerproj.net.response_parser import BodyLimit
from crawlerproj.records import Position
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import Visit, VisitHandled

MAX_RANGES = 5
_NO_HEIC = "thumbnails of HEIC images need an extra: pip install 'crawlerproj[heic]'"
#: How servers refuse `Range`, or the `Accept-Encoding` that goes with it.
_RANGE_REFUSALS = frozenset({400, 406, 416, 501})
_IMAGE_NAME = re.compile(r"\.(?:jpe?g|png|tiff?|webp|hei[cf]|avif)(?:\?|$)", re.IGNORECASE).search
_RANGE_START = re.compile(rb"bytes[ =](\d{1,18})-").match
#: It takes much memory, so a process decodes one image at a time.
_decoding = ThreadPoolExecutor(1)


class ExifMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        store = self.worker.config.IMAGES_STORE
        self._store = Path(store) if store else None

    def process_request(self, request: Request) -> None:
        if not self.worker.spec.exif or (visit := _candidate(self.worker.downloading.get(request))) is None:
            return
        state = visit.state.image or {}
        if "gps" in state:
            visit.fields = {"gps": state["gps"]}
            request.meta["body_limit"] = None
        if "gps" in state or self.worker.spec.assets:
            return
        offset, length = state.get("want", (0, HEAD_BYTES))
        expected = bool("want" in state or visit.entry.flags & IMAGE or _IMAGE_NAME(request.url))
        if expected and not state.get("no_range"):
            request.headers[b"Range"] = Added(b"bytes=%d-%d" % (offset, offset + length - 1))
            request.headers[b"Accept-Encoding"] = Added(b"identity")
        is_image = bool("want" in state or visit.entry.flags & IMAGE)
        request.meta["body_limit"] = partial(_body_limit, offset, length, is_image, request.meta.get("body_limit"))

    def process_response(self, request: Request, response: Response) -> Response | Awaitable[Response]:
        if not self.worker.spec.exif or (visit := _candidate(self.worker.downloading.get(request))) is None:
            return response
        state, ranged = visit.state.image or {}, b"Range" in request.headers
        if response.status in (200, 206):
            is_image = sniff(content_type_of(response), response.body).startswith("image/")
            # Few servers know a type for HEIC.
            is_image = is_image or bool(is_heif(response.body))
            if is_image or "want" in state or "gps" in state or visit.entry.flags & IMAGE:
                return self._examine(visit, response, state)
        if ranged and (response.status == 206 or response.status in _RANGE_REFUSALS):
            raise _again(visit, {"no_range": True})
        return response

    async def _examine(self, visit: Visit, response: Response, state: dict[str, Any]) -> Response:
        try:
            position = state.get("gps") or self._search(visit, response, state)
            if position:
                visit.fields = (visit.fields or {}) | {"gps": position}
                if self._store:
                    visit.fields |= await self._thumbnail(visit, response, position, self._store)
        except OverBudgetError:
            warning = "only a part of the image was searched for a position"
            visit.fields = (visit.fields or {}) | {"warning": warning}
        except VisitHandled:
            raise
        except BaseException as raised:
            error = as_url_error(raised, visit.entry.url)
            visit.fields = (visit.fields or {}) | {"error": error.kind, "error_detail": error.detail}
        return response

    def _search(self, visit: Visit, response: Response, state: dict[str, Any]) -> Position | None:
        honours_ranges = response.status == 206
        pieces = {int(offset): base64.b64decode(data) for offset, data in state.get("pieces", {}).items()}
        start = _RANGE_START(response.headers.get(b"Content-Range") or b"") if honours_ranges else None
        pieces[int(start[1]) if start else 0] = response.body
        size = _size_of(response)
        found = find_position(pieces, size, state.get("dropped", 0))
        if not isinstance(found, Missing):
            return found
        steps = state.get("steps", 0) + 1
        # Other formats say that EXIF follows the pixels. In a PNG that is a guess, and not worth a large file.
        is_large = size is None or len(response.body) + size > MAX_BYTES
        if steps > MAX_RANGES or (is_large and not honours_ranges and response.body.startswith(b"\x89PNG")):
            raise OverBudgetError
        # Without ranges, the next response starts from the front again.
        keep, dropped = (found.keep, found.dropped) if honours_ranges else ({}, 0)
        kept = {str(offset): base64.b64encode(data).decode() for offset, data in keep.items()}
        onward = {"want": [found.offset, found.length], "pieces": kept, "dropped": dropped, "steps": steps}
        raise _again(visit, state | onward)

    async def _thumbnail(self, visit: Visit, response: Response, position: Position, store: Path) -> dict[str, str]:
        from crawlerproj.images.thumbnail import store_thumbnail

        if not _is_whole(response) and "gps" not in (visit.state.image or {}):
            raise _again(visit, {"gps": position})
        try:
            stored = _decoding.submit(store_thumbnail, response.body, visit.entry.url, store)
            return {"thumbnail": await asyncio.wrap_future(stored)}
        except ImportError:
            self.worker.warn_once("heic", f"Positions are recorded, but {_NO_HEIC}")
            return {"warning": _NO_HEIC}


def _candidate(visit: Visit | None) -> Visit | None:
    return None if visit is None or visit.entry.flags & (ROBOTS | SITEMAP) or visit.state.request else visit


def _again(visit: Visit, state: dict[str, Any]) -> VisitHandled:
    visit.state.image = state
    visit.again()
    return VisitHandled()


def _is_whole(response: Response) -> bool:
    if response.status == 206:
        return full_size(response) == len(response.body)
    return "partial" not in response.flags


def _size_of(response: Response) -> int | None:
    if _is_whole(response):
        return len(response.body)
    stated = full_size(response)
    # A length that is less than what came is that of the compressed body.
    return stated if stated is not None and stated >= len(response.body) else None


def _body_limit(
    offset: int, length: int, is_image: bool, otherwise: BodyLimit | None, status: int, content_type: str | None
) -> int | None:
    if status == 206:
        return length
    if status == 200 and (is_image or (content_type or "").lower().startswith("image/")):
        return offset + length
    return otherwise(status, content_type) if otherwise else None
