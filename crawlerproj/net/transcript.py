"""One exchange as it went over the connection, for an archive."""

from dataclasses import dataclass, field

from crawlerproj.net.spool import Spool


@dataclass(slots=True)
class Transcript:
    """It keeps what had come even where the download then fails."""

    #: With its body.
    request: bytes = b""
    #: The server's IP address, unless a proxy stood between.
    address: str | None = None
    #: Of the final response, less the blank line. Empty if none came.
    head: bytes = b""
    #: The body out of its chunks, and still in its content coding.
    content: Spool = field(default_factory=Spool)
    is_whole: bool = False
