"""The types that settings have. Text from the command line is read as Scrapy reads it, since Scrapy may do so too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field
from scrapy.http import Headers
from scrapy.settings import BaseSettings


@dataclass(frozen=True)
class Kind:
    #: Ends the sentence "it must be …".
    expected: str
    read: Callable[[Any], Any]
    #: Whether an error may quote the value, which then can hold no password.
    is_quoted: bool = True


def _by_scrapy(getter: Callable[[BaseSettings, str], Any]) -> Callable[[Any], Any]:
    return lambda value: getter(BaseSettings({"": value}), "")


_list, _dict = _by_scrapy(BaseSettings.getlist), _by_scrapy(BaseSettings.getdict)


def _text(value: Any) -> str | None:
    return (value.decode() if isinstance(value, bytes) else str(value)) if value else None


def _slots(value: Any) -> dict[str, dict[str, Any]]:
    return {
        host.lower(): {name: slot[name] for name in slot.keys() & {"delay", "concurrency"}}
        for host, slot in _dict(value).items()
    }


def _headers(value: Any) -> dict[bytes, list[bytes]]:
    return dict(Headers(_dict(value)))


SWITCH, NUMBER = Kind("true or false", _by_scrapy(BaseSettings.getbool)), Kind("a number", float)

Switch = Annotated[bool, SWITCH]
OptionalSwitch = Annotated[bool | None, SWITCH]
Count = Annotated[int, Field(ge=0), Kind("a whole number of at least 0", int)]
PositiveCount = Annotated[int, Field(ge=1), Kind("a whole number of at least 1", int)]
Shards = Annotated[int, Field(ge=0, le=1024), Kind("a whole number from 0 to 1024", int)]
Number = Annotated[float, Field(ge=0), Kind("a number of at least 0", float)]
Positive = Annotated[float, Field(ge=0.01), Kind("a number of at least 0.01", float)]
OptionalPositive = Annotated[float | None, Field(ge=0.01), Kind("a number of at least 0.01", float)]
Text = Annotated[str | None, Kind("text", _text, is_quoted=False)]
Texts = Annotated[list[str], Kind("a list, with commas between", _list)]
Statuses = Annotated[list[int], Kind("a list of statuses, such as 500,503", _list)]
Table = Annotated[dict[Any, Any], Kind("a JSON object", _dict, is_quoted=False)]
HeaderTable = Annotated[dict[bytes, list[bytes]], Kind("a JSON object of names and values", _headers, is_quoted=False)]
NamedValues = Annotated[dict[str, str], Kind("a JSON object of names and texts", _dict, is_quoted=False)]
HostHeaders = Annotated[dict[str, dict[str, str]], Kind('like {"HOST": {"Name": "value"}}', _dict, is_quoted=False)]
Slots = Annotated[
    dict[str, dict[str, Number]], Kind('like {"HOST": {"delay": 1, "concurrency": 1}}', _slots, is_quoted=False)
]
Grouping = Annotated[Literal["host", "domain", "address"] | None, Kind("host, domain or address", _text)]
TlsVersion = Annotated[
    Literal["TLSv1.0", "TLSv1.1", "TLSv1.2", "TLSv1.3"] | None, Kind("TLSv1.0, TLSv1.1, TLSv1.2 or TLSv1.3", _text)
]
#: Checked by what uses it.
Unchecked = Annotated[Any, Kind("", lambda value: value)]
