"""One response, assembled from the bytes of a connection."""

from collections.abc import Callable
from time import monotonic

from crawlerproj.errors import ErrorKind, UrlError
from crawlerproj.net.chunked import Dechunker
from crawlerproj.net.content_codings import CodingError, Decoder, LayerTooLargeError, decoder_for
from crawlerproj.net.response_head import HEAD_END, HEAD_START, MAX_HEAD_BYTES, Fields, not_http, parse_head, tokens
from crawlerproj.net.spool import Spool
from crawlerproj.net.transcript import Transcript

BodyLimit = Callable[[int, str | None], int | None]

#: An unwanted rest of up to this size is read, for this long at most, since a new connection costs more.
DRAIN_BYTES = 32 * 1024
DRAIN_SECONDS = 0.25
#: How long a server may be silent between the end of a compressed stream and the end that its framing promised.
STREAM_END_SECONDS = 1.0
#: What framing and codings may add to a body, beyond doubling it.
OVERHEAD_BYTES = 256 * 1024


class Reply:
    """Call `receive` until it returns True, or `end` when no more will come. Both raise UrlError."""

    #: 0 until the head has come.
    status = 0
    fields: Fields
    modern = True
    content_type: str | None = None
    #: Decoded bytes kept so far.
    size = 0
    #: The body was cut at the caller's limit.
    partial = False
    #: What was wrong with the framing, where the response is usable all the same.
    warning: str | None = None
    #: The body ended before its framing or its coding said that it would. `warning` says how.
    broken_off = False
    #: The connection can carry another request.
    reusable = False
    #: Not 0: the body is as good as whole, so call `end` if nothing comes for this many seconds.
    linger = 0.0
    #: Bytes received, and the monotonic times at which the request left and the head came.
    received = 0
    sent_at = 0.0
    head_at = 0.0
    transcript: Transcript | None = None

    _start = b""
    _body: bytes | None = None
    _chunks: Dechunker | None = None
    _decoder: Decoder | None = None
    _length: int | None = None
    _content_bytes = 0
    _limit: int | None = None

    def __init__(self, method: str, max_size: int, body_limit: BodyLimit | None = None) -> None:
        self._method = method
        self._max_size = max_size
        self._body_limit = body_limit
        self._spool = Spool()

    @property
    def body(self) -> bytes:
        """A large one comes into memory only now. In Python 3.11, `cached_property` would take a lock for each page."""
        if self._body is None:
            self._body = self._spool.take()
        return self._body

    def receive(self, data: bytes) -> bool:
        """Take the next bytes, and tell whether the response is complete."""
        self.received += len(data)
        try:
            if not self.status:
                rest = self._read_head(data)
                if rest is None:
                    return False
                data = rest
            return self._read_body(data)
        except CodingError as error:
            raise self.error("protocol", f"the body cannot be decoded: {error}") from None
        except LayerTooLargeError:
            raise self._too_large() from None

    def end(self, *, closed: bool = True, reset: bool = False) -> None:
        """Finish with what has come, since the connection is closed or `linger` has run out."""
        if not self.status:
            if not self._start.endswith(b"\n"):
                where = "in the middle of the head" if self._start else "without a reply"
                raise self.error("protocol", f"the server closed the connection {where}")
            self.receive(b"\r\n")
            if not self.status:
                raise self.error("protocol", "the server closed the connection after an interim reply")
            self.warning, self.broken_off = "the head has no blank line at its end", self._length != 0
        elif self._limit is not None and self.size >= self._limit:
            self.partial = self.partial or not closed or self._length is not None
        elif self._length is not None:
            self.warning = f"Content-Length is {self._length:,}, but {self._content_bytes:,} bytes came"
            if self._decoder is not None and self._decoder.ended:
                self.warning += "; they are a whole compressed stream"
            self.broken_off = True
        elif self._chunks is not None:
            self.warning, self.broken_off = "the chunked body has no last chunk", True
        elif not closed:
            self.warning = "the server kept the connection open after a whole compressed stream"
        elif reset:
            self.warning, self.broken_off = "the connection was reset, so the body may be cut short", True
        if self.transcript and self._length is None and self._chunks is None:
            self.transcript.is_whole = not reset and (closed or not self.partial)
        self._finish(reusable=False)

    def abandon(self) -> None:
        """Free what has come of the body. A traceback can keep this object alive for long."""
        self._spool.discard()
        self._decoder = None

    def error(self, kind: ErrorKind, detail: str) -> UrlError:
        self.abandon()
        return UrlError(kind, detail, status=self.status or None, connected=True)

    def _read_head(self, data: bytes) -> bytes | None:
        """Return what follows the final head, or None if that is still to come."""
        searched = max(len(self._start) - 2, 0)
        data = self._start + data
        while True:
            if not data.startswith(b"HTTP"):
                data = data.lstrip(b"\r\n")
                if len(data) >= 8 and not HEAD_START.match(data):
                    raise not_http(data)
            blank = HEAD_END.search(data, searched)
            if self.received - (len(data) - blank.end() if blank else 0) > MAX_HEAD_BYTES:
                raise self.error("too_large", f"the head is larger than {MAX_HEAD_BYTES // 1024} KiB")
            if blank is None:
                self._start = data
                return None
            status, modern, fields = parse_head(data[: blank.start()])
            if self.transcript and status >= 200:
                self.transcript.head = data[: blank.start()]
            data, searched = data[blank.end() :], 0
            if status == 101:
                raise self.error("protocol", "the server switched to another protocol unasked")
            if status >= 200:
                self.status, self.modern, self.fields, self._start = status, modern, fields, b""
                self.head_at = monotonic()
                self._choose_framing()
                return data

    def _choose_framing(self) -> None:
        fields = self.fields
        if types := fields.get(b"Content-Type"):
            self.content_type = types[-1].decode("latin-1")
        if self._method == "HEAD" or self.status in (204, 304) or (self._method == "CONNECT" and self.status < 300):
            self._length = 0
            return
        if 300 <= self.status < 400 and len(set(fields.get(b"Location", ()))) > 1:
            raise self.error("protocol", "the redirect has Location headers that disagree")
        if self.modern and b"Transfer-Encoding" in fields and b"chunked" in tokens(fields[b"Transfer-Encoding"]):
            self._chunks = Dechunker()
        elif lengths := fields.get(b"Content-Length"):
            self._length = self._read_length(lengths)
        if self._body_limit is not None:
            self._limit = self._body_limit(self.status, self.content_type)
            self._max_size = max(self._max_size, self._limit or 0)
        if self._limit != 0 and (codings := fields.get(b"Content-Encoding")):
            self._decoder = decoder_for(tokens(codings), self._max_size + OVERHEAD_BYTES)
        if self._decoder is not None:
            del fields[b"Content-Encoding"]  # it no longer describes the body
        elif self._limit is None and (self._length or 0) > self._max_size:
            raise self._too_large()

    def _read_length(self, values: list[bytes]) -> int | None:
        text = values[0]
        if len(values) > 1 or not text.isdigit():
            text, *others = set(tokens(values))
            if others:
                raise self.error("protocol", "the Content-Length headers disagree")
        if text.isdigit() and len(text) < 20:
            return int(text)
        self.warning = "Content-Length is not a length, and was ignored"
        return None

    def _read_body(self, data: bytes) -> bool:
        complete, tail = False, b""
        if self._length is not None:
            left = self._length - self._content_bytes
            if len(data) >= left:
                complete, data, tail = True, data[:left], data[left:]
        elif self._chunks is not None:
            data = self._chunks.decode(data)
            complete, tail = self._chunks.ended, self._chunks.tail
        if self.transcript:
            self.transcript.content.append(data)
            self.transcript.is_whole = complete
        if data:
            self._content_bytes += len(data)
            self._keep(data)
        if complete:
            return self._finish(reusable=self._is_clean_end(tail) and self._keeps_alive())
        return self._ends_early()

    def _keep(self, content: bytes) -> None:
        if self.partial:
            return
        for piece in (content,) if self._decoder is None else self._decoder.decode(content):
            if self._limit is not None and self.size + len(piece) > self._limit:
                self._spool.append(piece[: self._limit - self.size])
                self.size, self.partial = self._limit, True
                return
            self.size += len(piece)
            if self.size > self._max_size:
                raise self._too_large()
            self._spool.append(piece)

    def _ends_early(self) -> bool:
        """Tell whether to stop before the framing's end."""
        if self._chunks is not None and self._chunks.broken:
            if not self._content_bytes and self._limit != 0:
                raise self.error("protocol", "the body is said to be chunked, and is not")
            self.warning, self.broken_off = "the chunked body breaks off at a bad chunk size", True
            return self._finish(reusable=False)
        if self._limit is not None and self.size >= self._limit:
            if self.partial if self._length is None else self._length - self._content_bytes > DRAIN_BYTES:
                self.partial = True
                return self._finish(reusable=False)
            self.linger = DRAIN_SECONDS
        elif self.received > 2 * self._max_size + OVERHEAD_BYTES + MAX_HEAD_BYTES:
            raise self._too_large()
        elif self._decoder is not None:
            self.linger = STREAM_END_SECONDS if self._decoder.ended else 0
        return False

    def _is_clean_end(self, tail: bytes) -> bool:
        if not tail.strip(b"\r\n"):
            return True
        if self._chunks is not None:
            return tail.endswith(b"\r\n\r\n")  # trailer fields
        if self._length:
            self.warning = f"Content-Length is {self._length:,}, and what came after that was ignored"
        return False

    def _keeps_alive(self) -> bool:
        values = self.fields.get(b"Connection") or self.fields.get(b"Proxy-Connection")
        options = b",".join(values).lower() if values else b""
        return b"close" not in options and (self.modern or b"keep-alive" in options)

    def _finish(self, *, reusable: bool) -> bool:
        if self._decoder is not None and self._content_bytes and not self.partial:
            # A compressed stream knows its own end, whatever the framing says.
            self.broken_off = not self._decoder.ended
            if self.broken_off:
                self.warning = self.warning or "the compressed stream is cut short"
        self.reusable = reusable
        self._decoder = None
        return True

    def _too_large(self) -> UrlError:
        return self.error("too_large", f"the body is larger than {self._max_size:,} bytes (DOWNLOAD_MAXSIZE)")
