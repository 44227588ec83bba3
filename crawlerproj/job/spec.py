"""What a crawl covers. Its first worker fixes this for all."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, Literal

from crawlerproj.frontier.messages import CUT, LAST, Barrier, Definition, Entry, ThrottleBy
from crawlerproj.job.entry_state import BARE, START, EntryState
from crawlerproj.policy.scope import Scope, StartFolders

#: Added to the levels of what is reached only through another site's redirect. That can come at any time, so these
#: pages wait for the rest of their site, whose depths would otherwise depend on timing.
LATE = LAST // 2
#: A crawl that an earlier release began lacks these, and a subclass of its spider may have its own of these names.
LATER_FIELDS = ("site_url", "soft_404", "render", "text", "whole_page", "assets", "since", "max_age")

Render = Literal["never", "always", "auto"]
TextForm = Literal["plain", "markdown"]


@dataclass(frozen=True)
class CrawlSpec:
    #: Empty where `scrapy seed` began the crawl, which is then for any spider.
    spider: str = ""
    #: The start URLs, sorted, without credentials.
    start: tuple[str, ...] = ()
    scope: Scope = "host"
    #: 0 is no limit.
    depth: int = 3
    exact: bool = True
    allow: str | None = None
    deny: str | None = None
    sitemap: bool = False
    check: bool = False
    external: bool = True
    exif: bool = False
    #: The starts that were given with no scheme.
    bare: tuple[str, ...] = ()
    #: A subclass's own arguments, in JSON values.
    extra: dict[str, Any] = field(default_factory=dict)
    throttle_by: ThrottleBy = "host"
    #: For a spider that is no LinksSpider, whose requests are ordered by priority and not by depth.
    is_plain: bool = False
    #: Words of the form PUBLISHED=COPY.
    site_url: str | None = None
    soft_404: bool = False
    render: Render = "never"
    text: TextForm | None = None
    whole_page: bool = False
    assets: bool = False
    since: str | None = None
    #: In seconds.
    max_age: float | None = None

    @classmethod
    def from_definition(cls, definition: Definition) -> "CrawlSpec":
        stored = definition.arguments | {
            "throttle_by": definition.throttle_by,
            "is_plain": definition.barrier == "none",
        }
        values: dict[str, Any] = {name: stored[name] for name in _NAMES if name in stored or name not in LATER_FIELDS}
        values["start"], values["bare"] = tuple(values["start"]), tuple(values["bare"])
        return cls(**values)

    def definition(self, settings: dict[str, object]) -> Definition:
        barrier: Barrier = "none" if self.is_plain else "host"
        if self.exact and self.scope in ("domain", "any"):
            barrier = "domain" if self.scope == "domain" else "crawl"
        return Definition(
            asdict(self) | {"start": list(self.start), "bare": list(self.bare), "settings": settings}, barrier
        )

    def default_name(self, seeds: str = "") -> str:
        """Return the name that every worker with these arguments, and this list of seeds, arrives at."""
        unused = (name for name in LATER_FIELDS if getattr(self, name) == getattr(CrawlSpec, name))
        left_out = ("throttle_by", "is_plain", *unused)
        coverage = {name: value for name, value in asdict(self).items() if name not in left_out}
        digest = hashlib.sha256(json.dumps([coverage, seeds]).encode()).hexdigest()
        return f"{self.spider}-{digest[:10]}"

    def level_at(self, depth: int, *, late: bool = False) -> int:
        """Return the frontier level for a URL that is to be followed at a depth."""
        if 0 < self.depth < depth:
            return CUT
        return min(depth + LATE * late, LAST - 1) if self.exact else 0

    @cached_property
    def reading_switches(self) -> tuple[str, ...]:
        """The names of those that are on, and add to a page's record."""
        return tuple(name for name in ("check", "soft_404", "assets", "exif") if getattr(self, name))

    @cached_property
    def start_folders(self) -> StartFolders:
        return StartFolders(self.start)

    def start_entry(self, url: str, host: str, bare: bool) -> Entry:
        extra = EntryState(root=self.start_folders.root_for(url)).pack() if self.scope == "path" else ""
        return Entry(url, host, 0, 0, START | BARE if bare else START, None, extra)


_NAMES = [item.name for item in fields(CrawlSpec)]
