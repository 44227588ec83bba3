"""What a request carries, as JSON values that give back the same types. Nothing is pickled."""

import base64
import math
import sys
from collections import OrderedDict
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PosixPath
from typing import Any
from uuid import UUID

from itemadapter import ItemAdapter, is_item
from pydantic import BaseModel
from scrapy import Item
from scrapy.http import Headers
from scrapy.utils.misc import load_object

_TAG = "\0"
#: Each type that `str` turns into text, with what turns that back.
_AS_TEXT: dict[type, Callable[[str], Any]] = {
    **{kind: kind for kind in (Decimal, float, int, PosixPath, UUID)},
    **{kind: kind.fromisoformat for kind in (date, datetime, time)},
}
_COLLECTIONS = (dict, frozenset, OrderedDict, set, tuple)
_DECODERS: dict[str, Callable[[Any], Any]] = {
    **{kind.__name__: read for kind, read in _AS_TEXT.items()},
    **{kind.__name__: kind for kind in _COLLECTIONS},
    "bytes": base64.b64decode,
    "timedelta": lambda parts: timedelta(*parts),
    "enum": lambda parts: class_at(parts[0], lambda kind: issubclass(kind, Enum))(parts[1]),
    "item": lambda parts: _item(class_at(parts[0], ItemAdapter.is_item_class), parts[1]),
}


def encode(value: Any) -> Any:
    """Raise TypeError for what would not come back as it is."""
    kind = type(value)
    if value is None or kind in (str, bool) or (kind is int and abs(value) < 2**63):
        return value
    if kind is float and math.isfinite(value):
        return value
    if kind is list:
        return [encode(item) for item in value]
    if kind is dict and all(type(key) is str and key != _TAG for key in value):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, str) and not isinstance(value, Enum):
        return str.__str__(value)  # As lxml gives them.
    name, content = _tagged(value, kind)
    return {_TAG: [name, encode(content)]}


def _tagged(value: Any, kind: type) -> tuple[str, Any]:
    if kind in _AS_TEXT:
        return kind.__name__, str(value)
    if kind in _COLLECTIONS:
        return kind.__name__, list(value.items() if isinstance(value, dict) else value)
    if isinstance(value, bytes):
        return "bytes", base64.b64encode(value).decode()
    if kind is timedelta:
        return "timedelta", [value.days, value.seconds, value.microseconds]
    if isinstance(value, Enum):
        return "enum", [path_of(kind), value.value]
    if is_item(value) and not isinstance(value, dict):
        fields = dict(ItemAdapter(value))
        if isinstance(value, Item) or getattr(value, "__dict__", {}).keys() <= fields.keys():
            return "item", [path_of(kind), fields]
    raise TypeError(f"it holds a {kind.__name__}")


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _TAG in value:
        kind, content = value[_TAG]
        return _DECODERS[kind](decode(content))
    return {key: decode(item) for key, item in value.items()}


def headers_as_text(headers: Headers) -> dict[str, list[str]]:
    """Latin-1 gives every byte back."""
    return {name.decode("latin-1"): [line.decode("latin-1") for line in lines] for name, lines in headers.items()}


def path_of(kind: type) -> str:
    if getattr(sys.modules.get(kind.__module__), kind.__name__, None) is not kind:
        raise TypeError(f"the class {kind.__name__} cannot be imported")
    return f"{kind.__module__}.{kind.__name__}"


def class_at(path: str, is_fit: Callable[[type], bool]) -> Any:
    """Stored state names classes, and must not be able to have just anything called."""
    if not (isinstance(kind := load_object(path), type) and is_fit(kind)):
        raise TypeError(f"{path} is not the kind of class that was stored")
    return kind


def _item(kind: Any, fields: dict[str, Any]) -> Any:
    """Its converters and validators have had their say already."""
    if issubclass(kind, BaseModel):
        return kind.model_construct(**fields)
    item = kind.__new__(kind)
    if issubclass(kind, Item):
        Item.__init__(item, fields)
    else:
        for name, value in fields.items():
            object.__setattr__(item, name, value)
    return item
