"""An exception on its way to another process. Pickling alone drops the traceback, and fails on many."""

import pickle
import traceback
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import cloudpickle
from scrapy.exceptions import DropItem


@dataclass(frozen=True)
class PackedError:
    data: bytes
    frames: str

    @classmethod
    def of(cls, error: Exception) -> Self:
        frames = "".join(traceback.format_tb(error.__traceback__))
        for form in (error, _WithoutInit(error)):
            with suppress(Exception):
                if str(pickle.loads(data := cloudpickle.dumps(form))) == str(error):
                    return cls(data, frames)
        # Any other class would have a dropped item's record written.
        stand_in = DropItem if isinstance(error, DropItem) else RuntimeError
        return cls(pickle.dumps(stand_in(traceback.format_exception_only(error)[0].strip())), frames)

    def unpack(self) -> Exception:
        error: Exception = pickle.loads(self.data)
        error.add_note(f"In the other process:\n{self.frames}")
        return error


@dataclass(frozen=True)
class _WithoutInit:
    """For a class whose `__init__` takes other arguments than it passes on as `args`."""

    error: Exception

    def __reduce__(self) -> tuple[Any, ...]:
        return _new, (type(self.error), self.error.args), vars(self.error)


def _new(kind: type[Exception], args: tuple[Any, ...]) -> Exception:
    return kind.__new__(kind, *args)
