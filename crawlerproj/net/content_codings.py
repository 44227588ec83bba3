"""Content codings, undone a piece at a time so that the reader can stop a decompression bomb."""

import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Protocol

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPT_ENCODING = b"gzip, deflate, br, zstd"
PIECE = 256 * 1024
MAX_CODINGS = 5
#: Gzip members or zstd frames in one body.
MAX_STREAMS = 4096
MAX_GZIP_HEADER = 128 * 1024
MAX_BROTLI_REPLAY = 1024 * 1024

_GZIP_MAGIC = b"\x1f\x8b\x08"


class CodingError(Exception):
    """The body is not what its Content-Encoding says."""


class LayerTooLargeError(Exception):
    """A layer between two codings is larger than the body may be."""


class Decoder(Protocol):
    @property
    def ended(self) -> bool:
        """Whether the input so far is a whole stream."""

    def decode(self, data: bytes) -> Iterator[bytes]:
        """Yield what the data decodes to, in pieces of about PIECE bytes at most."""


class _Inflater:
    """Gzip, and deflate with or without zlib's wrapper. As in browsers, checksums and what follows are ignored."""

    def __init__(self, *, gzip: bool) -> None:
        self._gzip = gzip
        self._stream: zlib._Decompress | None = None
        self._held = b""
        self._streams = 0

    @property
    def ended(self) -> bool:
        return self._stream is None and self._streams > 0

    def decode(self, data: bytes) -> Iterator[bytes]:
        while data:
            if self._stream is None:
                data = self._begin(self._held + data)
                if self._stream is None:
                    return
            while True:
                try:
                    piece = self._stream.decompress(data, PIECE)
                except zlib.error:
                    raise CodingError("its deflate data is corrupt") from None
                yield piece
                data = self._stream.unconsumed_tail
                if self._stream.eof:
                    data, self._stream = self._stream.unused_data, None
                    break
                if not data and len(piece) < PIECE:
                    break

    def _begin(self, data: bytes) -> bytes:
        """Start a stream once its header is whole, and return what follows that."""
        start = self._header_end(data)
        if start is None or start > len(data):
            self._held = data[:11] if self._only_junk_follows(data) else data
            if len(self._held) > MAX_GZIP_HEADER:
                raise CodingError("its gzip header has no end")
            return b""
        self._streams += 1
        if self._streams > MAX_STREAMS:
            raise CodingError(f"it has more than {MAX_STREAMS:,} gzip members")
        self._held, self._stream = b"", zlib.decompressobj(-zlib.MAX_WBITS)
        return data[start:]

    def _only_junk_follows(self, data: bytes) -> bool:
        # The eight bytes are the last member's checksum and size.
        return self._streams > 0 and not _GZIP_MAGIC.startswith(data[8:11])

    def _header_end(self, data: bytes) -> int | None:
        if self._streams:
            return None if self._only_junk_follows(data) else _gzip_header_end(data, 8)
        if _GZIP_MAGIC.startswith(data[:3]):
            return _gzip_header_end(data, 0)
        if self._gzip:
            raise CodingError("it is not gzip")
        if len(data) < 2:
            return None
        return 2 if data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0 else 0


def _gzip_header_end(data: bytes, start: int) -> int | None:
    """Skip a member's header (RFC 1952, 2.3). None, or a place past the data, means that more is needed."""
    end = start + 10
    if len(data) < end:
        return None
    flags = data[start + 3]
    if flags & 4:
        end += 2 + int.from_bytes(data[end : end + 2], "little")
    for has_text in (flags & 8, flags & 16):
        if has_text and not (end := data.find(b"\0", end) + 1):
            return None
    return end + (flags & 2)


class _Brotli:
    """The library fails on junk after the stream, which browsers ignore, and loses that call's output with it.

    So after a failure the stream is decoded once more, its last part a byte at a time, which stops at its true end.
    """

    def __init__(self) -> None:
        self._stream = brotli.Decompressor()
        self._input: list[bytes] = []
        self._input_bytes = 0
        self._output_bytes = 0
        self.ended = False

    def decode(self, data: bytes) -> Iterator[bytes]:
        self._input_bytes += len(data)
        if self._input_bytes <= MAX_BROTLI_REPLAY:
            self._input.append(data)
        try:
            for piece in self._process([data]):
                self._output_bytes += len(piece)
                yield piece
        except CodingError:
            if self._input_bytes > MAX_BROTLI_REPLAY:
                raise
            self._stream, skip = brotli.Decompressor(), self._output_bytes
            for piece in self._process(chain(self._input[:-1], (data[at : at + 1] for at in range(len(data))))):
                yield piece[skip:]
                skip = max(skip - len(piece), 0)

    def _process(self, parts: Iterable[bytes]) -> Iterator[bytes]:
        for data in parts:
            while not self.ended:
                try:
                    piece = self._stream.process(data, output_buffer_limit=PIECE)
                except brotli.error:
                    raise CodingError("its brotli data is corrupt") from None
                self.ended, data = self._stream.is_finished(), b""
                if piece:
                    yield piece
                elif self._stream.can_accept_more_data():
                    break


class _Zstd:
    def __init__(self) -> None:
        # RFC 9659 limits the window to 8 MiB. A frame could otherwise ask for 128.
        self._new_stream = partial(zstd.ZstdDecompressor, options={zstd.DecompressionParameter.window_log_max: 23})
        self._stream = self._new_stream()
        self._streams = 1
        self.ended = False

    def decode(self, data: bytes) -> Iterator[bytes]:
        while data or not (self._stream.eof or self._stream.needs_input):
            if self._stream.eof:
                self._streams += 1
                if self._streams > MAX_STREAMS:
                    raise CodingError(f"it has more than {MAX_STREAMS:,} zstd frames")
                self._stream = self._new_stream()
            try:
                piece = self._stream.decompress(data, PIECE)
            except zstd.ZstdError:
                raise CodingError("its zstd data is corrupt") from None
            self.ended = self._stream.eof
            data = self._stream.unused_data if self.ended else b""
            yield piece


class _Layered:
    """One coding applied over another."""

    def __init__(self, outer: Decoder, inner: Decoder, max_size: int) -> None:
        self._outer = outer
        self._inner = inner
        self._room = max_size

    @property
    def ended(self) -> bool:
        return self._outer.ended and self._inner.ended

    def decode(self, data: bytes) -> Iterator[bytes]:
        for piece in self._outer.decode(data):
            self._room -= len(piece)
            if self._room < 0:
                raise LayerTooLargeError
            yield from self._inner.decode(piece)


_DECODERS: dict[bytes, Callable[[], Decoder]] = {
    b"gzip": partial(_Inflater, gzip=True),
    b"x-gzip": partial(_Inflater, gzip=True),
    b"deflate": partial(_Inflater, gzip=False),
    b"br": _Brotli,
    b"zstd": _Zstd,
}


def decoder_for(codings: list[bytes], max_size: int) -> Decoder | None:
    """Return a decoder for codings in the order applied. Names that are no coding, such as `utf-8`, do nothing."""
    known = [_DECODERS[coding] for coding in codings if coding in _DECODERS]
    if len(known) > MAX_CODINGS:
        raise CodingError(f"it has more than {MAX_CODINGS} content codings")
    decoder = None
    for make in known:
        decoder = make() if decoder is None else _Layered(make(), decoder, max_size)
    return decoder
