"""`resume`: end a pause."""

import argparse

from crawlerproj.cli.control_command import ControlCommand
from crawlerproj.frontier.protocol import Controls
from crawlerproj.text import say


class Command(ControlCommand):
    """Have the workers of a paused crawl go on.

    It starts no worker. A crawl that was stopped goes on by its own command.
    """

    example = "-s JOBDIR=job"

    async def act(self, frontier: Controls, opts: argparse.Namespace) -> None:
        status = await frontier.status()
        await frontier.set_paused(False)
        say("Resumed." if status.paused else "The crawl was not paused.")
        if not (status.workers or status.finished):
            say("No worker is running; the crawl's own command goes on with it.")
