"""One module for each part of the benchmark.

Its docstring is its line in --help. `PACKAGES` names the Debian packages that it needs, `NEEDS_PYTHON_PEERS` asks for
those of peers/requirements.txt, `INSTALLERS` names scripts to run first, and `run(bench)` returns its `Figures`.
"""

from importlib import import_module

NAMES = (
    "throughput",
    "tls",
    "any-spider",
    "rendering",
    "workers",
    "processes",
    "delays",
    "redis-memory",
    "growth",
    "large-inputs",
    "start-up",
    "seed",
    "survey",
    "link-checkers",
    "built-sites",
    "report",
    "status",
    "recrawl",
    "text",
)


def load(name):
    return import_module(f"{__name__}.{name.replace('-', '_')}")
