"""`check`, which tests spiders' contracts, and is easily taken for `linkcheck`."""

import argparse

from scrapy.commands import check
from scrapy.contracts import ContractsManager

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.errors import InputError
from crawlerproj.seeds.parsing import shown
from crawlerproj.text import PROGRAM


class Command(BaseCommand, check.Command):
    """Test spiders' contracts; for links, use linkcheck."""

    usage = "[options] [SPIDER...]"

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        spiders, hint = self.crawler_process.spider_loader, f"to check links, use `{PROGRAM} linkcheck URL`"
        if unknown := [word for word in args if word not in spiders.list()]:
            raise InputError(f"check tests spiders' contracts, and {shown(unknown[0])} is no spider; {hint}")
        tested = (ContractsManager([]).tested_methods_from_spidercls(spiders.load(it)) for it in args or spiders.list())
        # `scrapy check` passes with no contracts, and projects' scripts count on that.
        if PROGRAM == "crawlerproj" and not (opts.list or any(tested)):
            raise InputError(f"check tests spiders' contracts, and there are none; {hint}")
        check.Command.run(self, args, opts)
        return self.exitcode
