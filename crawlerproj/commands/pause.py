"""`pause`: have all workers of a crawl wait."""

import argparse

from crawlerproj.cli.control_command import ControlCommand
from crawlerproj.frontier.protocol import Controls
from crawlerproj.text import PROGRAM, say


class Command(ControlCommand):
    """Have all workers of a crawl stop taking URLs.

    Requests that are under way finish, and the workers stay. The pause lasts
    through restarts, until `resume`.
    """

    example = "-s JOBDIR=job"

    async def act(self, frontier: Controls, opts: argparse.Namespace) -> None:
        await frontier.set_paused(True)
        status = await frontier.status()
        counts = (
            "The crawl had finished" if status.finished else f"{status.queued:,} queued, {status.in_flight:,} in flight"
        )
        say(f"Paused. {counts}; `{PROGRAM} resume` ends the pause.")
