"""A million domains through `scrapy seed`, beside one SETNX round trip a URL."""

from tests.benchmark.seed_load import PACKAGES, run

__all__ = ["PACKAGES", "run"]
