"""Whether costs stay in proportion with many files, long robots.txt files and large pages."""

from statistics import median

import orjson

from tests.benchmark.bench import require
from tests.benchmark.crawlers import UNTHROTTLED, crawl_links
from tests.benchmark.figures import Figures, Target
from tests.benchmark.usage import MEGABYTE, Command, measure
from tests.support.checking import write_files
from tests.support.cli import ROOT, SCRAPY
from tests.support.nginx import Nginx

PACKAGES = {"nginx-light"}
PAGES_PER_HOST = 20


def run(bench):
    files, hosts, size = bench.size(1000, 50), bench.size(8, 1), bench.size(15, 1)
    targets = [
        _linear(bench, f"CPU a file with `scope=path`, {4 * files:,} files against {files:,}", _folder, files),
        _linear(bench, f"CPU a host with 460 KB of robots.txt, {4 * hosts} hosts against {hosts}", _robots, hosts),
        Target(
            f"Peak memory, 24 pages of {size} MB at once", _bodies(bench, size), 300, form="{:.0f} MB", at_most=True
        ),
    ]
    return Figures([], targets)


def _linear(bench, name, seconds_for, count):
    counts = (1, 1 + count, 1 + 4 * count)
    rounds = [[seconds_for(bench, each) for each in counts] for _ in range(bench.size(5, 1))]
    one, few, many = map(median, zip(*rounds, strict=True))
    return Target(name, (many - one) / (few - one) / 4, 1.3, 1, at_most=True)


def _folder(bench, count):
    files = {f"{number}/index.html": f'<a href="../{number // 2}/index.html">Up</a>' for number in range(count)}
    folder = write_files(bench.scratch / f"folder-{count}", files)
    return measure(Command([*SCRAPY, "linkcheck", folder, "-a", "scope=path"], ROOT)).cpu


def _robots(bench, count):
    rules = "".join(f"Disallow: /private/{number}/\nDisallow: /*?id={number}$\n" for number in range(9400))
    files = _site({f"{number}.html": "" for number in range(PAGES_PER_HOST)}, "private/7/")
    folder = write_files(bench.scratch / "robots", files | {"robots.txt": f"User-agent: *\n{rules}"})
    hosts = [f"127.0.1.{number + 1}" for number in range(count)]
    with Nginx(folder, hosts=hosts) as server:
        usage, errors = _crawl(bench, " ".join(f"http://{host}:{server.port}/" for host in hosts), {})
    require((errors.count(None), errors.count("robots")) == (count * (PAGES_PER_HOST + 1), count), "wrong records")
    return usage.cpu


def _bodies(bench, megabytes):
    body = f"<p>{'word ' * 199}" * (megabytes * 1000)
    with Nginx(write_files(bench.scratch / "bodies", _site({f"{n}.html": body for n in range(24)}))) as server:
        usage, errors = _crawl(bench, server.url("/"), {"CONCURRENT_REQUESTS_PER_DOMAIN": 24})
    require(errors == [None] * 25, "a large page was not read")
    return usage.peak / MEGABYTE


def _site(files, *more_links):
    return files | {"index.html": "".join(f'<a href="{name}">Page</a>' for name in (*files, *more_links))}


def _crawl(bench, starts, settings):
    (output := bench.scratch / "records.jsonl").unlink(missing_ok=True)
    usage = measure(crawl_links({"start": starts}, output, UNTHROTTLED | settings))
    return usage, [orjson.loads(line)["error"] for line in output.read_bytes().splitlines()]
