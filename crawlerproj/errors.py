"""What can go wrong: with one URL, which gives a record, or with the whole run, which gives an exit code."""

from typing import Literal

ErrorKind = Literal[
    "http",
    "dns_not_found",
    "dns_failed",
    "refused",
    "timeout",
    "tls",
    "protocol",
    "too_large",
    "too_complex",
    "redirect_loop",
    "robots",
    "throttled",
    "trap",
    "private_address",
    "invalid_url",
]


class UrlError(Exception):
    """One URL could not be fetched or read. It ends in a record, and the crawl goes on."""

    def __init__(
        self, kind: ErrorKind, detail: str, *, status: int | None = None, connected: bool = False, stale: bool = False
    ) -> None:
        super().__init__(detail)
        self.kind = kind
        self.detail = detail
        #: The HTTP status, where the head of a response had arrived.
        self.status = status
        #: Whether the connection, with its TLS handshake, had been made.
        self.connected = connected
        #: A kept-alive connection closed before any reply, which says nothing about the URL.
        self.stale = stale


class FatalError(Exception):
    """The run cannot go on. The message is one line for the user, and names the cause."""

    exit_code = 1


class InputError(FatalError):
    """An argument, a setting or an input file is wrong."""

    exit_code = 2


class OutputError(FatalError):
    """Records cannot be written."""


class FrontierError(FatalError):
    """The crawl's state cannot be read or kept."""
