"""A command's refusals, in this process, where each costs no start-up."""

import argparse

import pytest
from scrapy.settings import Settings

from crawlerproj.errors import InputError


def refusal(command_class, arguments):
    """Return what the command says against its arguments. It has no crawler, so it cannot have made a request."""
    command = command_class()
    command.settings = Settings()
    command.settings.setmodule("crawlerproj.settings", priority="project")
    parser = argparse.ArgumentParser()
    command.add_options(parser)
    options, rest = parser.parse_known_args(arguments)
    command.process_options(rest, options)
    with pytest.raises(InputError) as caught:
        command.execute(rest, options)
    assert command.error_exit_code == 2
    return str(caught.value)
