"""The stats collector of `links`, which counts four things for each page."""

from scrapy.statscollectors import MemoryStatsCollector


class Stats(MemoryStatsCollector):
    # Scrapy's raises and catches an error at each use of an attribute, in order to warn of a deprecated argument.
    __getattribute__ = object.__getattribute__
