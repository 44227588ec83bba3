"""Calling the downloader middlewares around a download, by Scrapy's rules.

Scrapy's own manager awaits every call and sleeps after every exception, which costs more than our middlewares do.
"""

from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.deprecate import argument_is_required

Download = Callable[[Request], Coroutine[Any, Any, Response]]


class MiddlewareChain:
    def __init__(self, middlewares: Iterable[object], spider: Spider | None) -> None:
        def methods(name: str) -> list[Callable[..., Any]]:
            found = [getattr(middleware, name) for middleware in middlewares if hasattr(middleware, name)]
            return [partial(each, spider=spider) if argument_is_required(each, "spider") else each for each in found]

        self._before = methods("process_request")
        self._after = methods("process_response")[::-1]
        self._on_error = methods("process_exception")[::-1]

    async def run(self, download: Download, request: Request) -> Response | Request:
        try:
            for method in self._before:
                if (result := method(request=request)) is not None and (result := await _resolved(result)):
                    break
            else:
                result = await download(request)
        except Exception as error:
            for method in self._on_error:
                if result := await _resolved(method(request=request, exception=error)):
                    break
            else:
                raise
        for method in self._after:
            if isinstance(result, Request):
                break
            if (changed := method(request=request, response=result)) is not result:
                result = await _resolved(changed)
                if result is None:
                    raise TypeError(f"{method} gave neither a response nor a request")
        outcome: Response | Request = result
        return outcome


async def _resolved(result: Any) -> Response | Request | None:
    result = await ensure_awaitable(result)
    if result is None or isinstance(result, Response | Request):
        return result
    raise TypeError(f"a downloader middleware gave a {type(result).__name__}")
