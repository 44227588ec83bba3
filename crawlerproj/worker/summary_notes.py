"""What the summary names one by one, such as the hosts that were given up. Every worker's summary has them all."""

from collections import defaultdict
from typing import Literal

from crawlerproj.frontier.messages import Note
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.policy.robots import DAY
from crawlerproj.worker.lease_loop import LeaseLoop

Topic = Literal[
    "bad_robots",
    "copy",
    "given_up",
    "many_sitemaps",
    "moved_start",
    "no_text",
    "unrendered",
    "partly_rendered",
    "late_render",
]

#: Of each topic. One more is kept, to tell that there are more.
SHOWN = 10
#: They are kept as notes on this, which is no host's name.
_HOLDER = "*"


def erased(topic: Topic, subject: str) -> Note:
    """Return the note that takes a subject out of later summaries."""
    return Note(_HOLDER, f"{topic} {subject}", "", 0.0)


class SummaryNotes:
    def __init__(self, lease_loop: LeaseLoop) -> None:
        self._lease_loop = lease_loop
        #: By topic, then by subject.
        self.texts: defaultdict[str, dict[str, str]] = defaultdict(dict)

    def add(self, topic: Topic, subject: str, text: str) -> None:
        if len(self.texts[topic]) <= SHOWN:
            self.texts[topic][subject] = text
            self._lease_loop.batch.notes.append(Note(_HOLDER, f"{topic} {subject}", text, DAY))

    async def gather(self, frontier: Frontier) -> None:
        """Add those of other workers and of earlier runs."""
        for note in (await frontier.notes(_HOLDER, 0))[1]:
            topic, _, subject = note.name.partition(" ")
            self.texts[topic][subject] = note.value
