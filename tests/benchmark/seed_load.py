"""A million domains through `scrapy seed`, beside one SETNX round trip a URL on the same Redis.

python -m tests.benchmark.seed_load [--quick]
"""

import argparse
import json
import random
import string
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmark.bench import Bench, require
from tests.benchmark.figures import Figures, Target, table
from tests.benchmark.usage import MEGABYTE, Command, measure
from tests.support.cli import ROOT, SCRAPY
from tests.support.cli import run as run_command
from tests.support.redis_server import RedisServer

PACKAGES = {"redis-server"}


def run(bench):
    count, probes = bench.size((1_000_000, 50_000), (50_000, 5000))
    domains = _domains(count)
    listing = bench.scratch / "top.csv"
    listing.write_text("".join(f"{rank},{domain}\n" for rank, domain in enumerate(domains, 1)))

    with RedisServer() as redis, redis.client() as client:
        # Half before and half after, so that a change in the machine's load touches both sides.
        setnx_seconds = _time_setnx(client, domains[: probes // 2])
        empty, redis_cpu = client.info("memory")["used_memory"], redis.cpu_seconds()
        options = ["--crawl", "survey", "-s", f"REDIS_URL={redis.url}"]
        usage = measure(Command([*SCRAPY, "seed", listing, "-a", "scope=page", *options], ROOT))
        redis_cpu = redis.cpu_seconds() - redis_cpu
        size = (client.info("memory")["used_memory"] - empty) / count
        queued = json.loads(run_command("status", "--json", *options).stdout)["queued"]
        require(queued == count, f"{queued:,} of {count:,} domains are queued")
        setnx_seconds += _time_setnx(client, domains[-probes // 2 :])

    rate, setnx_rate = count / usage.wall, probes / setnx_seconds
    rows = [
        ["`scrapy seed`, start-up included", f"{count:,}", f"{rate:,.0f}"],
        ["One `SETNX` each", f"{probes:,}", f"{setnx_rate:,.0f}"],
    ]
    blocks = [
        table(["Loaded by", "Domains", "A second"], rows),
        f"It took {usage.wall:.1f} s. The command used {usage.peak / MEGABYTE:.0f} MB and {usage.cpu:.1f} s of CPU, "
        f"and Redis {redis_cpu:.1f} s.",
    ]
    targets = [
        Target("Rate, against one `SETNX` a URL", rate / setnx_rate, 6),
        Target("Redis memory for a queued domain", size, 400, form="{:.0f} B", at_most=True),
    ]
    return Figures(blocks, targets)


def _domains(count):
    """Distinct names of 16 characters on average, in no order."""
    chance, domains = random.Random(1), {}
    while len(domains) < count:
        domains["".join(chance.choices(string.ascii_lowercase, k=chance.randint(5, 17))) + ".test"] = None
    return list(domains)


def _time_setnx(client, domains):
    started = time.perf_counter()
    for domain in domains:
        client.setnx(f"https://{domain}/", 1)
    return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a short run, to see that it works")
    with tempfile.TemporaryDirectory() as scratch:
        figures = run(Bench(Path(scratch), quick=parser.parse_args().quick))
    print(figures.markdown())
    sys.exit(not all(target.met for target in figures.targets))
