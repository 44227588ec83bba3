"""What a spider asks of its worker."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from crawlerproj.job.joining import RequestedSpec
from crawlerproj.seeds.parsing import Seed


@dataclass(frozen=True)
class CrawlArguments:
    requested: RequestedSpec
    #: The crawl's name, if the user gave one.
    name: str | None
    starts: list[Seed]
    #: A file or a Kafka topic.
    seeds: str | None
    column: str | None
    #: For a spider with a `start()` of its own: set once that has ended.
    spider_started: asyncio.Event | None
    #: Gives the spider the crawl's values of its own arguments.
    adopt: Callable[[dict[str, Any]], None]
    #: Whether a subclass has overridden `parse`, and so may read any body.
    has_own_parse: bool

    @property
    def has_starts(self) -> bool:
        return bool(self.starts or self.seeds or self.spider_started)

    @property
    def has_topic(self) -> bool:
        return (self.seeds or "").lower().startswith("kafka://")
