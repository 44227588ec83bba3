"""Why a crawl is waiting, in words."""

from time import monotonic

from scrapy import Request

from crawlerproj.config import uses_redis
from crawlerproj.frontier.messages import SLOT, Wait
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.policy.host_health import Health
from crawlerproj.text import PROGRAM, counted, printable
from crawlerproj.worker.health_tracker import HEALTH
from crawlerproj.worker.host_cache import RETRY_AFTER, WITHDRAWN
from crawlerproj.worker.worker import Worker

HOSTS_SHOWN = 5
#: A request that has taken this long is worth naming.
SLOW_SECONDS = 2.0
#: A shorter one follows no failure. A redirect makes such pauses while its target is in hand.
BRIEF_PAUSE = 0.05


async def reasons_for_waiting(worker: Worker, least: float) -> list[str]:
    """Name the hosts that hold the crawl up longest, each with why. Waits of under `least` seconds are left out."""
    if worker.lease_loop.is_paused:
        return [f"`{PROGRAM} resume`"]
    reasons: dict[str, str] = {}
    for request, visit in sorted(worker.downloading.items(), key=lambda pair: pair[1].began):
        if (seconds := monotonic() - visit.began) >= SLOW_SECONDS:
            state = "no whole answer" if _is_unanswered(request) else "a page in hand"
            reasons.setdefault(visit.entry.host, f"{state} for {seconds:.0f} s")
    for wait in await worker.frontier.waits(HOSTS_SHOWN):
        is_notable = wait.seconds >= BRIEF_PAUSE if wait.is_paused else wait.gap >= least
        if is_notable:
            reasons[wait.name.removeprefix(SLOT)] = await reason_for(worker.frontier, wait)
    if not (reasons or least or worker.lease_loop.held) and (elsewhere := (await worker.frontier.status()).in_flight):
        # The parent of --workers takes a dead child's back at once.
        hint = "; those of a dead one come back after FRONTIER_LEASE_SECONDS" * uses_redis(worker.settings)
        return [f"other workers ({elsewhere:,} in flight{hint})"]
    named = [f"{host} ({reason})" for host, reason in reasons.items()]
    return [*named[:HOSTS_SHOWN], "and others"] if len(named) > HOSTS_SHOWN else named


def _is_unanswered(request: Request) -> bool:
    """The downloader sets `on_send` while a handler has the request, and the handler the latency once all has come."""
    return "on_send" in request.meta and "download_latency" not in request.meta


async def reason_for(frontier: Frontier, wait: Wait) -> str:
    """Say why a host gives no lease now."""
    if wait.held_by == "block":
        return "blocked: its URLs end unasked"
    reason = await _trouble(frontier, wait) or _rule(wait)
    return f"{reason}, shared within {wait.slot.removeprefix(SLOT)}" if wait.slot else reason


async def _trouble(frontier: Frontier, wait: Wait) -> str | None:
    _, found = await frontier.notes(wait.slot or wait.name, 0)
    notes = {note.name: note.value for note in found if note.value != WITHDRAWN}
    next_try = f"next try in {wait.seconds:.0f} s" if wait.seconds else "trying again"
    if wait.is_paused and RETRY_AFTER in notes:
        return f"Retry-After with status {notes[RETRY_AFTER]}; {next_try}"
    if wait.held_by == "barrier":
        return None
    for health in (Health.unpack(value, 0.0) for name, value in notes.items() if name.startswith(HEALTH)):
        if (health.failures or health.doubted) and not health.verdict:
            return f"{'an outage: ' * health.is_away}{printable(health.cause)}; {next_try}"
    return f"a pause after a failure; {next_try}" if wait.is_paused else None


def _rule(wait: Wait) -> str:
    if wait.held_by == "barrier":
        return "the depth barrier: lower depths are unfinished, or starts are loading"
    if wait.held_by == "prerequisite":
        return "its robots.txt"
    delay = f"a {'Crawl-delay' if wait.floor >= wait.gap else 'delay'} of {wait.gap:.4g} s between requests"
    if wait.gap and wait.seconds:
        return delay
    if wait.in_flight:
        return f"the answer to {counted(wait.in_flight, 'request')}" + f", and {delay}" * bool(wait.gap)
    # It is due, so a shorter delay would not help.
    return "a worker with room for it" + ", or the limit in flight" * bool(wait.slot)
