"""The chunked transfer coding."""

import re

MAX_SIZE_LINE = 16 * 1024

_SIZE_LINE = re.compile(rb"[ \t\r]*([0-9A-Fa-f]{1,16})[ \t\r]*(?:;.*)?", re.DOTALL)


class Dechunker:
    """Takes a chunked body in pieces of any size. The line break after a chunk may be bare, doubled or missing."""

    def __init__(self) -> None:
        self._left = 0
        self._line = b""
        #: The last chunk has come, and `tail` is what followed it in the same piece.
        self.ended = False
        self.tail = b""
        #: Something else stood where a chunk's size belongs. Nothing more can be read.
        self.broken = False

    def decode(self, data: bytes) -> bytes:
        """Return the content that this piece holds."""
        data, self._line = self._line + data, b""
        parts = []
        position, end = 0, len(data)
        while position < end:
            if self._left:
                parts.append(data[position : position + self._left])
                position += len(parts[-1])
                self._left -= len(parts[-1])
                continue
            newline = data.find(b"\n", position, position + MAX_SIZE_LINE)
            if newline < 0:
                self._line = data[position:]
                self.broken = len(self._line) >= MAX_SIZE_LINE
                break
            line, position = data[position:newline], newline + 1
            if line in (b"\r", b""):
                continue
            match = _SIZE_LINE.fullmatch(line)
            if match is None:
                self.broken = True
                break
            self._left = int(match[1], 16)
            if not self._left:
                self.ended, self.tail = True, data[position:]
                break
        return b"".join(parts)
