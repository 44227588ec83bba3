"""Objects that several of a callback's requests carry, such as one item that each fills a part of."""

from typing import Any

from itemadapter import is_item
from scrapy import Request

from crawlerproj.downloader.stored_values import encode


def carried_by(request: Request) -> dict[str, Any]:
    """Return by name what a callback could change."""
    values = (each for each in (request.meta | request.cb_kwargs).items() if not isinstance(each[1], str | int | float))
    return {name: value for name, value in values if isinstance(value, list | set) or is_item(value)}


def content_of(objects: list[Any]) -> object:
    """Return a value that is equal to a later one only if the objects have not changed."""
    try:
        return encode(objects)
    except (RecursionError, TypeError):
        return None
