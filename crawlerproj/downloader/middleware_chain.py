"""A short way through the downloader middlewares, for when all of them are this project's."""

from collections.abc import Callable, Coroutine
from typing import Any

from scrapy import Request
from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.http import Response

Download = Callable[[Request], Coroutine[Any, Any, Response]]
Chain = Callable[[Download, Request], Coroutine[Any, Any, Response | Request]]


def chain_of(manager: DownloaderMiddlewareManager) -> Chain:
    """Return what calls the middlewares around a download.

    Scrapy's manager allows for every form that a middleware may take, which costs more than ours take to run. Ours
    keep to less: only `process_response` returns anything, and that is a response or a coroutine that gives one.
    """
    middlewares = list(manager.middlewares)
    if not all(type(middleware).__module__.startswith("crawlerproj.") for middleware in middlewares):
        return manager.download_async

    def methods(name: str, order: int) -> list[Callable[..., Any]]:
        return [getattr(middleware, name) for middleware in middlewares[::order] if hasattr(middleware, name)]

    before, after, on_error = (
        methods("process_request", 1),
        methods("process_response", -1),
        methods("process_exception", -1),
    )

    async def run(download: Download, request: Request) -> Response:
        try:
            for method in before:
                method(request)
            response = await download(request)
        except Exception as error:
            for method in on_error:
                method(request, error)
            raise
        for method in after:
            result = method(request, response)
            response = result if result is response else await result
        return response

    return run
