"""The CPU time of `status --hosts` on a million hosts, beside the same command on ten."""

import asyncio
import json
from statistics import median

from scrapy.settings import Settings

from crawlerproj.frontier.messages import Batch, Definition, Entry
from crawlerproj.frontier.opening import frontier_for
from tests.benchmark.bench import require
from tests.benchmark.figures import Figures, Target, table
from tests.benchmark.usage import Command, measure
from tests.support.cli import ROOT, SCRAPY, setting_options
from tests.support.cli import run as run_command
from tests.support.redis_server import RedisServer

PACKAGES = {"redis-server"}
STEP = 1000


def run(bench):
    counts, rows, targets = (10, bench.size(1_000_000, 10_000)), [], []
    with RedisServer() as redis:
        for kind in ("JOBDIR", "Redis"):
            few, many = (_seconds(bench, redis if kind == "Redis" else None, count) for count in counts)
            rows.append([kind, f"{few:.2f} s", f"{many:.2f} s"])
            targets.append(Target(f"Many hosts against few, {kind}", many / few, 2, at_most=True))
    return Figures([table(["CPU time of `status --hosts`", *(f"{count:,} hosts" for count in counts)], rows)], targets)


def _seconds(bench, redis, count):
    settings = {"REDIS_URL": redis.url} if redis else {"JOBDIR": str(bench.scratch / str(count))}
    asyncio.run(_load(frontier_for(Settings(settings), str(count), named=True), count))
    words = ["status", "--hosts", "--json", *setting_options(settings), *(["--crawl", str(count)] if redis else [])]
    first = json.loads(run_command(*words).stdout)["backlogs"][0]
    require((first["host"], first["queued"]) == ("large.test", 5), f"the largest backlog is given as {first}")
    runs, before = bench.size(5, 1), redis.cpu_seconds() if redis else 0
    own = median(measure(Command([*SCRAPY, *words], ROOT)).cpu for _ in range(runs))
    return own + ((redis.cpu_seconds() - before) / runs if redis else 0)


async def _load(frontier, count):
    await frontier.join(Definition({}, "host"))
    for start in range(0, count, STEP):
        hosts = (f"host-{number}.test" for number in range(start, min(count, start + STEP)))
        await frontier.exchange(Batch(entries=[Entry(f"https://{host}/", host, 0) for host in hosts]))
    await frontier.exchange(Batch(entries=[Entry(f"https://large.test/{page}", "large.test", 0) for page in range(5)]))
    await frontier.leave()
