"""The arguments of the `links` spider."""

import logging
import re
from collections.abc import Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawlerproj.config import config_of, is_set
from crawlerproj.errors import InputError
from crawlerproj.job.joining import RequestedSpec, chosen_throttle_by
from crawlerproj.job.spec import LATER_FIELDS, CrawlSpec, Render, TextForm
from crawlerproj.policy.routes import split_route
from crawlerproj.policy.scope import Scope
from crawlerproj.policy.site_copies import read_site_url
from crawlerproj.seeds.parsing import Seed, parse_seed
from crawlerproj.text import did_you_mean
from crawlerproj.urls import parse

logger = logging.getLogger(__name__)

_PLAIN_FIELDS = ("scope", "allow", "deny", "sitemap", "check", "external", "exif")
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
# Each start is read three times, and a folder has one for each page.
_parse_start = lru_cache(maxsize=100_000)(parse_seed)


class LinksParams(BaseModel):
    """What to crawl."""

    model_config = ConfigDict(extra="forbid")

    start: str | None = Field(None, description="One URL or domain, or several separated by white space.")
    seeds: str | None = Field(None, description="A list of URLs or domains: a file, or kafka://HOST:PORT/TOPIC.")
    column: str | None = Field(None, description="The column of the list that holds them, by name or number.")
    scope: Scope = Field("host", description="What is followed from each start: page, path, host, domain or any.")
    depth: int | None = Field(None, ge=0, lt=1_000_000, description="How many links deep to go; 0 is no limit.")
    allow: str | None = Field(None, description="Follow only URLs that match this regular expression.")
    deny: str | None = Field(None, description="Never fetch URLs that match this regular expression.")
    sitemap: bool = Field(False, description="Also start from the sitemaps in robots.txt, else /sitemap.xml.")
    check: bool = Field(False, description="Also fetch every asset and every link that leaves the scope.")
    external: bool = Field(True, description="With check or exif: false leaves other hosts alone.")
    exif: bool = Field(False, description="Look for a GPS position in each image.")
    site_url: str | None = Field(None, min_length=1, description="The start is a copy of the site at this URL.")
    soft_404: bool = Field(False, description="With check: ask each host for a page that cannot exist, to compare.")
    render: Render = Field(
        "never", description="Run pages in a browser: never, always, or auto for those that need it."
    )
    text: TextForm | None = Field(None, description="Keep each page's main content, as plain or markdown.")
    whole_page: bool = Field(False, description="With text: keep the whole page, menus and all.")
    assets: bool = Field(False, description="Also fetch, whole, what a page needs in order to be shown.")
    since: str | None = Field(None, min_length=1, description="An earlier crawl's records: download only what changed.")
    max_age: str | None = Field(None, description="With since: skip outside links that were good this lately, as 7d.")
    crawl: str | None = Field(None, min_length=1, description="The name of the shared crawl.")

    @field_validator("start", mode="before")
    @classmethod
    def _join_starts(cls, value: object) -> object:
        return " ".join(value) if isinstance(value, list | tuple) else value

    @field_validator("start")
    @classmethod
    def _check_starts(cls, value: str | None) -> str | None:
        if value is not None and not value.split():
            raise ValueError("it is empty")
        for number, text in enumerate((value or "").split(), 1):
            try:
                _parse_start(text)
            except ValueError:
                # White space in a password leaves a part of it where it is not known as one.
                if "@" in (value or "") and "@" not in text:
                    raise ValueError(f"word {number} is no URL; write a space in a password as %20") from None
                raise
        return value

    @field_validator("allow", "deny")
    @classmethod
    def _check_pattern(cls, value: str | None) -> str | None:
        try:
            re.compile(value or "")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"not a regular expression: {error}") from error
        return value or None

    @classmethod
    def parse(cls, arguments: Mapping[str, Any], *, strict: bool = False) -> Self:
        """Validate arguments, or raise an InputError that names the first bad one. `strict` converts no text."""
        try:
            return cls.model_validate(dict(arguments), strict=strict or None)
        except ValidationError as errors:
            error = errors.errors()[0]
        name = str(error["loc"][0]) if error["loc"] else "values"
        if error["type"] == "extra_forbidden":
            hint = did_you_mean(name, cls.model_fields, f"the arguments are {', '.join(cls.model_fields)}")
            raise InputError(f"unknown argument {name!r}; {hint}")
        reason = error["msg"].removeprefix("Value error, ").replace("Input should be", "it must be")
        # A start may hold a password.
        shown = f"={error['input']!r}" if name != "start" and isinstance(error["input"], str) else ""
        raise InputError(f"bad argument {name}{shown}: {reason}")

    def start_seeds(self) -> list[Seed]:
        seeds = {text: _parse_start(text) for text in (self.start or "").split()}
        if "render" in self._own_names() or self.render == "never":
            return list(seeds.values())
        routes = (parse(f"#{text.partition('#')[2]}", seed.url) or seed.url for text, seed in seeds.items())
        return [seed._replace(url=split_route(url)[0]) for seed, url in zip(seeds.values(), routes, strict=True)]

    def _own_names(self) -> set[str]:
        """Return those of our later arguments that a subclass declares with a meaning of its own."""
        ours, fields = LinksParams.model_fields, type(self).model_fields
        return {name for name in LATER_FIELDS if fields[name].description != ours[name].description}

    def offer(self, settings: BaseSettings, spider: str = "") -> RequestedSpec:
        """Return the spec that these arguments and settings ask for."""
        own = self._own_names()
        extra = self.model_dump(mode="json", exclude=LinksParams.model_fields.keys() - own)
        given = self.model_fields_set & {"start", "depth", *_PLAIN_FIELDS, *LATER_FIELDS, *extra}
        config = config_of(settings)
        depth = CrawlSpec.depth if self.depth is None else self.depth
        if self.depth is None and is_set(settings, "DEPTH_LIMIT"):
            depth = config.DEPTH_LIMIT
            given.add("depth")
        elif settings.getpriority("DEPTH_LIMIT") == SETTINGS_PRIORITIES["cmdline"] and depth != config.DEPTH_LIMIT:
            logger.warning("setting DEPTH_LIMIT has no effect: -a depth=%d holds", depth)
        exact = self.scope != "any" or depth > 0
        if config.FRONTIER_EXACT_DEPTH is not None:
            exact = config.FRONTIER_EXACT_DEPTH
            given.add("exact")
        if throttle_by := chosen_throttle_by(config):
            given.add("throttle_by")
        seeds = self.start_seeds()
        start, bare = (
            tuple(sorted({seed.url for seed in some})) for some in (seeds, filter(attrgetter("bare"), seeds))
        )
        plain = {name: getattr(self, name) for name in {*_PLAIN_FIELDS, *LATER_FIELDS} - own}
        if plain.get("site_url"):
            plain["site_url"] = read_site_url(plain["site_url"], start)
        if plain.get("soft_404") and not self.check:
            raise InputError("soft_404 needs check=true")
        if plain.get("whole_page") and not plain.get("text"):
            raise InputError("whole_page needs text=plain or text=markdown")
        if plain.get("max_age") is not None:
            plain["max_age"] = _seconds_in(plain["max_age"])
            if not (plain.get("since") and self.check):
                raise InputError("max_age needs since=FILE, and linkcheck or check=true")
        plain["throttle_by"] = throttle_by or ("domain" if self.scope == "domain" else "host")
        return RequestedSpec(CrawlSpec(spider, start, depth=depth, exact=exact, bare=bare, extra=extra, **plain), given)


def _seconds_in(age: str) -> float:
    if not (parts := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw]?)", age)):
        raise InputError(f"bad argument max_age={age!r}: it must be an age such as 90s, 30m, 12h, 7d or 2w")
    return float(parts[1]) * _SECONDS_IN[parts[2]]
