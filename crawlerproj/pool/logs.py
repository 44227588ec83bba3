"""Passing a process's log to the one that started it."""

import logging
from collections.abc import Callable
from typing import Any

_FIELDS = ("name", "levelno", "levelname", "pathname", "lineno", "funcName", "created", "msecs", "process")


class LogSender(logging.Handler):
    """Gives `send`, on any thread, what `logging.makeLogRecord` takes. A record itself holds spiders and tracebacks."""

    def __init__(self, send: Callable[[dict[str, Any]], object], level: int | str) -> None:
        super().__init__(level)
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._send({name: getattr(record, name) for name in _FIELDS} | {"msg": self.format(record)})
        except Exception:
            self.handleError(record)
