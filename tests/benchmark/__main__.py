"""Measure the crawler and its peers. docs/benchmark.md has the method."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.benchmark import isolation, tools
from tests.benchmark.bench import Bench, BenchmarkError, SkippedError
from tests.benchmark.docs_page import machine, write_figures
from tests.benchmark.parts import NAMES, load
from tests.support.cli import ROOT


def parse_arguments(parts):
    listing = "\n".join(f"  {name:<15}{part.__doc__}" for name, part in parts.items())
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark",
        description=__doc__,
        epilog=f"parts:\n{listing}\n\nThe exit code is 1 if a part fails or, without --quick, misses a target.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="the parts to run (default: all)")
    exclusive = parser.add_mutually_exclusive_group()
    exclusive.add_argument("--quick", action="store_true", help="only check that the parts work, on small inputs")
    exclusive.add_argument("--write-docs", action="store_true", help="put the figures into docs/benchmark.md")
    parser.add_argument("--uncapped", action="store_true", help="give slow peers the whole site and every round")
    parser.add_argument(
        "--baselines",
        type=lambda folder: Path(folder).resolve(),
        metavar="FOLDER",
        help="use this folder's make_site.py, stock_spider.py and go_crawler.go in place of the benchmark's own",
    )
    parser.add_argument(
        "--pages",
        type=lambda folder: Path(folder).resolve(),
        metavar="FOLDER",
        help="real pages as NAME.html.gz, for throughput; for text also their articles in ground-truth.json",
    )
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for folder in (arguments.baselines, arguments.pages):
        if folder and not folder.is_dir():
            parser.error(f"no such folder: {folder}")
    if sys.platform != "linux":
        parser.error("the benchmark reads /proc, and so needs Linux")
    return arguments


def prepare(parts):
    """Install what the parts need while there is a network, then leave the network."""
    if isolation.is_isolated():
        isolation.bring_loopback_up()
    else:
        tools.install_packages({package for part in parts for package in part.PACKAGES})
        for script in {script for part in parts for script in getattr(part, "INSTALLERS", ())}:
            subprocess.run([ROOT / "scripts" / script], check=True)
        if any(getattr(part, "NEEDS_PYTHON_PEERS", False) for part in parts):
            tools.install_python_peers()
        isolation.restart_isolated()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536), most_files))


def run_part(name, part, arguments):
    """Print a part's figures, and return what is wrong with them."""
    print(f"\n## {name}: {part.__doc__}\n", flush=True)
    try:
        with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
            bench = Bench(Path(scratch), arguments.quick, arguments.uncapped, arguments.baselines, arguments.pages)
            figures = part.run(bench)
    except SkippedError as reason:
        print(f"Not measured: {reason}", flush=True)
        return []
    except Exception as failure:  # The other parts are still worth their time.
        print(f"Failed: {failure if isinstance(failure, BenchmarkError) else traceback.format_exc()}", flush=True)
        return [f"Failed: {name}"]
    print(figures.markdown(), flush=True)
    if arguments.write_docs:
        options = " --uncapped" * arguments.uncapped + " --pages FOLDER" * bool(arguments.pages)
        write_figures(name, figures, f"scripts/benchmark {name}{options}")
    missed = [target for target in figures.targets if not target.met]
    return [] if arguments.quick else [f"Not met: {target.name}" for target in missed]


def main():
    parts = {name: load(name) for name in NAMES}
    arguments = parse_arguments(parts)
    chosen = {name: parts[name] for name in arguments.parts or parts}
    prepare(chosen.values())

    started = time.monotonic()
    print(f"On {machine()}.")
    if arguments.quick:
        print("With --quick the inputs are too small for the figures to mean anything.")
    faults = [fault for name, part in chosen.items() for fault in run_part(name, part, arguments)]
    print("", *faults, f"Done in {time.monotonic() - started:.0f} s.", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
