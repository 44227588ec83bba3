"""Joining a crawl: taking on its spec and its limits, or refusing arguments that contradict them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, cast

from scrapy.settings import BaseSettings

from crawlerproj.config import Config, uses_redis
from crawlerproj.errors import InputError, reading_state
from crawlerproj.frontier.messages import Membership
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.shared_settings import SharedSettings
from crawlerproj.job.spec import CrawlSpec

_ARGUMENT_NAMES = {"exact": "FRONTIER_EXACT_DEPTH", "throttle_by": "THROTTLE_BY"}


@dataclass(frozen=True)
class RequestedSpec:
    """The spec that a command line asks for."""

    spec: CrawlSpec
    #: The fields that the user gave. The rest are defaults, and yield to those of a crawl that is under way.
    given: Collection[str]


@dataclass(frozen=True)
class Joined:
    spec: CrawlSpec
    shared_settings: SharedSettings
    membership: Membership


def chosen_throttle_by(config: Config) -> str | None:
    chosen = config.THROTTLE_BY
    if not config.CONCURRENT_REQUESTS_PER_IP:
        return chosen
    if chosen not in (None, "address"):
        raise InputError(f"CONCURRENT_REQUESTS_PER_IP means THROTTLE_BY=address, and that is set to {chosen}")
    return "address"


async def join(
    frontier: Frontier, requested: RequestedSpec, settings: BaseSettings, *, create: bool = True
) -> Joined | None:
    """Join the frontier's crawl. Return None only if there is none and `create` is off."""
    own = SharedSettings.of(settings, is_worker=bool(requested.spec.spider))
    membership = await frontier.join(requested.spec.definition(vars(own)) if create else None)
    if membership is None:
        return None
    with reading_state("its arguments and settings"):
        spec = CrawlSpec.from_definition(membership.definition)
        stored = SharedSettings(
            **cast("dict[str, Any]", membership.settings or membership.definition.arguments["settings"])
        )
    if "throttle_by" in requested.given and not uses_redis(settings):
        # Only Redis lays a crawl out by it.
        spec = replace(spec, throttle_by=requested.spec.throttle_by)
    if spec.is_plain != requested.spec.is_plain:
        await frontier.leave()
        raise InputError(f"that crawl was begun for {f'spider {spec.spider}' if spec.spider else 'the links spider'}")
    if conflicts := _conflicts(requested, spec):
        await frontier.leave()
        place = "of that name" if uses_redis(settings) else f"in {settings['JOBDIR']}"
        raise InputError(f"the arguments conflict with the crawl {place}, which cannot change: {'; '.join(conflicts)}")
    # A JOBDIR has one user, who would not expect last time's ROBOTSTXT_OBEY=false to linger.
    shared_settings = own.joining(stored, has_workers=bool(membership.other_workers)) if uses_redis(settings) else own
    if shared_settings != stored:
        await frontier.share_settings(vars(shared_settings))
    return Joined(spec, shared_settings, membership)


def _conflicts(requested: RequestedSpec, spec: CrawlSpec) -> list[str]:
    offered, fixed = vars(requested.spec) | requested.spec.extra, vars(spec) | spec.extra
    names = {*requested.given, "spider"} if requested.spec.spider and spec.spider else requested.given
    return [
        f"{_ARGUMENT_NAMES.get(name, name)} is {_shown(fixed[name])} there, not {_shown(offered[name])}"
        for name in sorted(names)
        # A crawl that began with a list may be given starts later.
        if fixed.get(name, ()) not in (offered[name], ())
    ]


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(value[:3]) + (" …" if len(value) > 3 else "")
    if isinstance(value, bool):
        return str(value).lower()
    return "unset" if value is None else str(value)
