"""`host`: change one host's limits while the crawl runs."""

import argparse

from crawlerproj.cli.control_command import CRAWL, ControlCommand
from crawlerproj.cli.status_view import described
from crawlerproj.errors import InputError
from crawlerproj.frontier.messages import SLOT, HostControl
from crawlerproj.frontier.protocol import Controls
from crawlerproj.policy.robots import DAY
from crawlerproj.text import printable, say
from crawlerproj.urls import domain_of

CONCURRENCY_MAX = 10_000


class Command(ControlCommand):
    """Change one host's limits, or block it.

    It holds in all workers and through restarts, until --reset. Crawl-delay and
    Retry-After still hold. With no option, it shows what is set.
    """

    usage = f"NAME {CRAWL} [options]"
    example = "example.org --delay 5 -s JOBDIR=job"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--delay", metavar="SECONDS", type=float, help="keep this fixed delay between requests")
        parser.add_argument("--concurrency", metavar="N", type=int, help="have at most N requests in flight")
        parser.add_argument("--block", action="store_true", help="ask it nothing more; its URLs end as `blocked`")
        parser.add_argument("--reset", action="store_true", help="first undo all that was set for it")

    def check_usage(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) != 1:
            raise InputError("name one host, as in: host example.org --delay 5")
        if not 0 <= (opts.delay or 0) <= DAY:
            raise InputError(f"--delay takes seconds from 0 to {DAY:,.0f}")
        if opts.concurrency is not None and not 1 <= opts.concurrency <= CONCURRENCY_MAX:
            raise InputError(f"--concurrency takes a number from 1 to {CONCURRENCY_MAX:,}; for none, use --block")
        (opts.host,) = args

    async def act(self, frontier: Controls, opts: argparse.Namespace) -> None:
        name, throttle_by = self.host_name(opts.host), self.definition.throttle_by
        if self.is_plain and throttle_by == "domain" and (domain := domain_of(name)) != name:
            raise InputError(f"this crawl has one queue for each domain, so name {domain}")
        control = HostControl() if opts.reset else (await frontier.controls()).get(name, HostControl())
        given = {"delay": opts.delay, "concurrency": opts.concurrency, "is_blocked": opts.block or None}
        changes = {field: value for field, value in given.items() if value is not None}
        control = control._replace(**changes)
        if changes or opts.reset:
            is_known = await frontier.set_control(name, control)
            if throttle_by != "host":
                # As in DOWNLOAD_SLOTS, the name also stands for the limits that a domain or an address shares.
                await frontier.set_control(SLOT + name, control._replace(is_blocked=False))
            if changes and not is_known:
                say(printable(f"warning: the crawl has had no URL on {name} itself so far (see status --hosts)"))
        print(printable(f"{name}: {described(control)}"))
