"""A survey of 20,000 local host names, some dead and some hanging, within 1,024 open files."""

import json
from collections import Counter

from tests.benchmark.crawlers import crawl_links
from tests.benchmark.figures import Figures, Target, table
from tests.benchmark.usage import MEGABYTE, measure
from tests.support.dns import NameServer
from tests.support.site import Site, hang, page

PACKAGES = set()

_OPEN_FILES = 1024
#: Each kind of host, and the status and error of its record.
_OUTCOMES = {
    "answers": (200, None),
    "has no such name": (None, "dns_not_found"),
    "refuses": (None, "refused"),
    "hangs": (None, "timeout"),
}


def run(bench):
    kinds = {f"www.site-{number}.test": _kind(number) for number in range(bench.size(20_000, 500))}
    # Nothing listens on 127.0.0.2.
    addresses = {"answers": "127.0.0.1", "hangs": "127.0.0.1", "refuses": "127.0.0.2"}
    home = page(*(f"/{number}" for number in range(50)), head='<script src="/app.js"></script>')

    def answer(request):
        return hang() if kinds[request.host] == "hangs" else {"/": home}

    seeds, output = bench.scratch / "seeds.txt", bench.scratch / "records.jsonl"
    with NameServer(lambda name: addresses.get(kinds.get(name))) as dns, Site(answer) as site:
        expected = {site.url("/", name): kind for name, kind in kinds.items()}
        seeds.write_text("\n".join(expected))
        settings = {"DNS_SERVERS": dns.address, "ALLOW_PRIVATE_ADDRESSES": 1}
        command = crawl_links({"seeds": seeds, "scope": "page"}, output, settings)
        command.words = ["sh", "-c", f'ulimit -n {_OPEN_FILES} && exec "$@"', "sh", *command.words]
        command.env["SCRAPY_PROJECT"] = "broad"
        usage = measure(command)

    right, records = _judge(output, expected)
    rows = [[kind, f"{count:,}", f"{right[kind]:,}"] for kind, count in Counter(kinds.values()).most_common()]
    blocks = [
        table(["The host", "Names", "Right outcome"], rows),
        f"It took {usage.wall:.0f} s, and {usage.cpu:.0f} s of CPU.",
    ]
    wrong = max(records, len(expected)) - right.total()
    targets = [
        Target("Wrong, missing or repeated records", wrong, 0, form="{:,}", at_most=True),
        Target("Peak memory", usage.peak / MEGABYTE, 400, form="{:.0f} MB", at_most=True),
    ]
    return Figures(blocks, targets)


def _kind(number):
    if number % 10 == 0:
        return "has no such name"
    return {1: "hangs", 2: "refuses"}.get(number % 100, "answers")


def _judge(output, expected):
    """How many hosts of each kind have the right record, and how many records there are."""
    unanswered, right, records = dict(expected), Counter(), 0
    with output.open("rb") as lines:
        for record in map(json.loads, lines):
            records += 1
            kind = unanswered.pop(record["url"], None)
            if kind and (record["status"], record["error"]) == _OUTCOMES[kind]:
                right[kind] += 1
    return right, records
