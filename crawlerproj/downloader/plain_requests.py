"""A plain spider's request in its stored form: all that `Request.to_dict` has, and no change of meaning."""

from collections.abc import Callable
from typing import Any

from scrapy import Request, Spider
from scrapy.utils.request import request_from_dict

from crawlerproj.downloader.stored_values import class_at, decode, encode, headers_as_text, path_of
from crawlerproj.job.entry_state import EntryState


class DefaultSlot(str):
    """The `download_slot` that the downloader left in `meta`. A copy of that must not take it to another host."""

    __slots__ = ()


class RequestCodec:
    def __init__(self, spider: Spider) -> None:
        self._spider = spider
        self._method_names: dict[object, str] = {}
        self._checked: set[type] = {Request}

    def pack(self, request: Request, state: EntryState) -> str:
        """Return an entry's `extra`, or raise TypeError with the reason why there can be none."""
        values = {name: getattr(request, name) for name in request.attributes if name != "url"}
        if extra := getattr(request, "__dict__", {}).keys() - {*values, *(f"_{name}" for name in values)}:
            raise TypeError(f"{type(request).__name__}.attributes lacks {min(extra)!r}")
        values["callback"], values["errback"] = self._name_of(request.callback), self._name_of(request.errback)
        values["headers"] = headers_as_text(request.headers)
        if type(request.meta.get("download_slot")) is DefaultSlot:
            values["meta"] = {name: value for name, value in request.meta.items() if name != "download_slot"}
        if type(request) is Request:
            values = {name: value for name, value in values.items() if value}
        else:
            values["_class"] = path_of(type(request))
        try:
            state.request = encode(values)
            packed = state.pack()
        except RecursionError:
            raise TypeError("what it holds refers to itself") from None
        if type(request) not in self._checked:
            # A subclass's constructor may not take its own attributes.
            self.unpack(request.url, EntryState.unpack(packed))
            self._checked.add(type(request))
        return packed

    def unpack(self, url: str, state: EntryState) -> Request:
        values = decode(state.request or {}) | {"url": url}
        values["headers"] = {
            name.encode("latin-1"): [line.encode("latin-1") for line in lines]
            for name, lines in values.get("headers", {}).items()
        }
        if "_class" in values:
            class_at(values["_class"], lambda kind: issubclass(kind, Request))
        return request_from_dict(values, spider=self._spider)

    def _name_of(self, method: Callable[..., Any] | None) -> str | None:
        if method is None:
            return None
        if getattr(method, "__self__", None) is not self._spider:
            raise TypeError(f"{getattr(method, '__name__', type(method).__name__)} is not a method of the spider")
        if method not in self._method_names:
            try:
                # Scrapy's search also finds a method under another name, but reads every attribute of the spider.
                self._method_names[method] = Request("data:,", method).to_dict(spider=self._spider)["callback"]
            except ValueError as error:
                raise TypeError(error) from None
        return self._method_names[method]
