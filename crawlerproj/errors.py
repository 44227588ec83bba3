"""What can go wrong: with one URL, which gives a record, or with the whole run, which gives an exit code."""

from collections.abc import Iterator
from contextlib import contextmanager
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
    "given_up",
    "failed",
    "blocked",
]


#: The detail of a `tls` error that browsers do not have, since they fetch what is missing.
NO_INTERMEDIATE = "the server leaves out its intermediate certificate"


class UrlError(Exception):
    """One URL could not be fetched or read. It ends in a record, and the crawl goes on."""

    def __init__(
        self,
        kind: ErrorKind,
        detail: str,
        *,
        status: int | None = None,
        connected: bool = False,
        stale: bool = False,
        proxy: str | None = None,
    ) -> None:
        super().__init__(detail)
        self.kind = kind
        self.detail = detail
        #: The HTTP status, where the head of a response had arrived.
        self.status = status
        #: Whether the connection, with its TLS handshake, had been made.
        self.connected = connected
        #: It says nothing about the URL: a kept-alive connection closed before any reply, or the proxy was down.
        self.stale = stale
        #: The proxy that failed, where it was not the host.
        self.proxy = proxy
        #: No connection could be made to a server that this process has reached before, under whatever name.
        self.was_reachable = False


class FatalError(Exception):
    """The run cannot go on. The message is one line for the user, and names the cause."""

    exit_code = 1


class InputError(FatalError):
    """An argument, a setting or an input file is wrong."""

    exit_code = 2


class OutputError(FatalError):
    """Records cannot be written."""


class OutageError(FatalError):
    """The name server, the network or the proxy has been down for too long."""


class FrontierError(FatalError):
    """The crawl's state cannot be read or kept."""


@contextmanager
def reading_state(what: str) -> Iterator[None]:
    """Turn the ways in which stored JSON can fail to fit into one error."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise FrontierError(f"the crawl's stored state is damaged in {what} ({error}); start it afresh") from error
