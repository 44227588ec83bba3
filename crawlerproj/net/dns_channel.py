"""Single DNS queries through c-ares, driven by the event loop.

aiodns leaves that to c-ares's own thread, which competes for the GIL and takes a third more CPU.
"""

import asyncio
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import pycares
from pycares import errno

QueryType = Literal["A", "AAAA", "CNAME", "SOA"]
DnsOutcome = Literal["found", "empty", "absent", "bad_name", "failed"]

_TYPES = {kind: getattr(pycares, f"QUERY_TYPE_{kind}") for kind in get_args(QueryType)}
_OUTCOMES: dict[int, DnsOutcome] = {
    errno.ARES_ENODATA: "empty",
    errno.ARES_ENOTFOUND: "absent",
    errno.ARES_EBADNAME: "bad_name",
}
_REASONS = {
    errno.ARES_ETIMEOUT: "the name server did not answer",
    errno.ARES_ESERVFAIL: "the name server answered SERVFAIL",
    errno.ARES_EREFUSED: "the name server answered REFUSED",
    errno.ARES_ECONNREFUSED: "no name server could be reached",
}
_TRIES = 4
_TICK_SECONDS = 0.05


class DnsAnswer(NamedTuple):
    outcome: DnsOutcome
    addresses: Sequence[str] = ()
    ttl: int = 0
    #: Why the query failed.
    reason: str = ""


class Channel:
    """Asks for names as they are, with no search suffix. c-ares resends, tries other servers and falls back to TCP."""

    def __init__(self, servers: Sequence[str], resend_after: float) -> None:
        self._loop = asyncio.get_running_loop()
        self._sockets: set[int] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._pending: set[asyncio.Future[DnsAnswer]] = set()
        self._retired = False
        self._channel = pycares.Channel(
            servers=servers or None,
            timeout=resend_after,
            tries=_TRIES,
            sock_state_cb=self._watch,
            # Answers to hundreds of lookups can arrive while the loop is busy with a page.
            socket_receive_buffer_size=1 << 20,
        )

    def ask(self, name: str, kind: QueryType) -> asyncio.Future[DnsAnswer]:
        """Send a query. Its future always ends in an answer, never in an exception."""
        future: asyncio.Future[DnsAnswer] = self._loop.create_future()

        def deliver(result: pycares.DNSResult | None, code: int | None) -> None:
            self._pending.discard(future)
            if not future.done():
                future.set_result(_read(result, code, kind))

        self._pending.add(future)
        try:
            self._channel.query(name, _TYPES[kind], callback=deliver)
        except pycares.AresError as error:
            deliver(None, error.args[0])
        if self._timer is None:
            self._timer = self._loop.call_later(_TICK_SECONDS, self._tick)
        return future

    def retire(self) -> None:
        """Close once the queries under way have ended."""
        self._retired = True
        if self._timer is None:
            self.close()

    def close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._channel.cancel()
        for socket in list(self._sockets):
            self._watch(socket, False, False)
        self._channel.close()

    def _tick(self) -> None:
        self._channel.process_fd(pycares.ARES_SOCKET_BAD, pycares.ARES_SOCKET_BAD)
        self._timer = self._loop.call_later(_TICK_SECONDS, self._tick) if self._pending else None
        if self._retired and not self._pending:
            self.close()

    def _watch(self, socket: int, readable: bool, writable: bool) -> None:
        if socket in self._sockets:
            self._sockets.remove(socket)
            self._loop.remove_reader(socket)
            self._loop.remove_writer(socket)
        if readable:
            self._sockets.add(socket)
            self._loop.add_reader(socket, self._channel.process_read_fd, socket)
        if writable:
            self._sockets.add(socket)
            self._loop.add_writer(socket, self._channel.process_write_fd, socket)


def _read(result: pycares.DNSResult | None, code: int | None, kind: QueryType) -> DnsAnswer:
    if result is None:
        code = code or errno.ARES_EBADRESP
        return DnsAnswer(_OUTCOMES.get(code, "failed"), reason=_REASONS.get(code) or str(errno.strerror(code)))
    records = [record for record in result.answer if record.type == _TYPES[kind]]
    if not records:
        return DnsAnswer("empty")
    found = [r.data.addr for r in records if isinstance(r.data, pycares.ARecordData | pycares.AAAARecordData)]
    return DnsAnswer("found", found, min(record.ttl for record in records))
