"""The values that pass between the browser and whoever asks it for a page."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol


class Asked(NamedTuple):
    """A request of a page."""

    url: str
    method: str
    headers: dict[str, str]
    body: bytes
    #: The page has made it often, and so wants news and no stored answer.
    is_poll: bool = False


class Answer(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes


class Network(Protocol):
    """What answers one page's requests."""

    async def fetch(self, asked: Asked) -> Answer | None:
        """Return None where there is no answer. A redirect is an answer."""

    def is_queued(self, url: str) -> bool:
        """Tell whether a request that has no answer yet still waits to be sent."""


@dataclass
class Rendering:
    #: The DOM as HTML, with each open shadow root as a template.
    markup: str = ""
    #: The URL that the page had once it was quiet, or that it wanted to leave for.
    url: str = ""
    has_left: bool = False
    #: Why it was read before it was quiet.
    unsettled: str | None = None
    remarks: list[str] = field(default_factory=list)


class RenderError(Exception):
    """A page could not be rendered. The message ends the sentence "it was not rendered: …"."""
