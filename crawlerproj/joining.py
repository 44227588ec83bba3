"""Joining a crawl: taking on its plan and its limits, or refusing arguments that contradict them."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import cast

from scrapy.settings import BaseSettings

from crawlerproj.errors import InputError
from crawlerproj.frontier.model import Membership
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.options import is_set, uses_redis, value_of
from crawlerproj.plan import Plan

logger = logging.getLogger(__name__)

#: Settings that have to be alike in all workers, each with the way to pick the more careful of two values.
SHARED_SETTINGS: dict[str, Callable[[float, float], float]] = {
    "ALLOW_PRIVATE_ADDRESSES": min,
    "AUTOTHROTTLE_ENABLED": max,
    "AUTOTHROTTLE_MAX_DELAY": max,
    "AUTOTHROTTLE_START_DELAY": max,
    "AUTOTHROTTLE_TARGET_CONCURRENCY": min,
    "CONCURRENT_REQUESTS_PER_DOMAIN": min,
    "DOWNLOAD_DELAY": max,
    "HOST_WAIT_MAX": max,
    "MAX_PAGES_PER_HOST": lambda one, other: min(one, other) or max(one, other),
    "ROBOTSTXT_OBEY": max,
}
_ARGUMENT_NAMES = {"exact": "FRONTIER_EXACT_DEPTH"}


@dataclass(frozen=True)
class Offer:
    """The plan that a command line asks for."""

    plan: Plan
    #: The fields that the user gave. The rest are defaults, and yield to those of a crawl that is under way.
    given: Collection[str]


@dataclass(frozen=True)
class Joined:
    plan: Plan
    #: Those of SHARED_SETTINGS that this worker or an earlier one chose.
    chosen: dict[str, float]
    membership: Membership


async def join(frontier: Frontier, offer: Offer, settings: BaseSettings, *, create: bool = True) -> Joined | None:
    """Join the frontier's crawl. Return None only if there is none and `create` is off."""
    own = {name: value_of(settings, name) for name in SHARED_SETTINGS if is_set(settings, name)}
    membership = await frontier.join(offer.plan.terms(dict(own)) if create else None)
    if membership is None:
        return None
    plan = Plan.from_terms(membership.terms)
    if conflicts := _conflicts(offer, plan):
        await frontier.leave()
        place = "of that name" if uses_redis(settings) else f"in {settings['JOBDIR']}"
        raise InputError(f"the arguments conflict with the crawl {place}, which cannot change: {'; '.join(conflicts)}")
    stored = cast("dict[str, float]", membership.settings or membership.terms.arguments["settings"])
    # A JOBDIR has one user, who would not expect last time's ROBOTSTXT_OBEY=false to linger.
    chosen = stored | own if uses_redis(settings) else own
    if membership.other_workers:
        for name in sorted(name for name in own if stored.get(name, own[name]) != own[name]):
            chosen[name] = SHARED_SETTINGS[name](own[name], stored[name])
            logger.warning("Other workers run with %s=%s; this one uses %s", name, stored[name], chosen[name])
    if chosen != stored:
        await frontier.share_settings(dict(chosen))
    return Joined(plan, chosen, membership)


def _conflicts(offer: Offer, plan: Plan) -> list[str]:
    conflicts = []
    for name in sorted(offer.given):
        ours, theirs = getattr(offer.plan, name), getattr(plan, name)
        # A crawl that began with a list may be given starts later.
        if ours != theirs and theirs != ():
            conflicts.append(f"{_ARGUMENT_NAMES.get(name, name)} is {_shown(theirs)} there, not {_shown(ours)}")
    return conflicts


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(value[:3]) + (" …" if len(value) > 3 else "")
    if isinstance(value, bool):
        return str(value).lower()
    return "unset" if value is None else str(value)
