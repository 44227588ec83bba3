"""Why a crawl is waiting, in words."""

from time import monotonic

from crawlerproj.frontier.messages import SLOT, Wait
from crawlerproj.policy.host_health import Health
from crawlerproj.worker.health_tracker import HEALTH
from crawlerproj.worker.worker import Worker

HOSTS_SHOWN = 5
#: A request that has taken this long is worth naming.
SLOW_SECONDS = 2.0


async def reasons_for_waiting(worker: Worker, least: float) -> list[str]:
    """Name the hosts that hold the crawl up longest, each with why. Waits of under `least` seconds are left out."""
    reasons: dict[str, str] = {}
    for visit in sorted(worker.downloading.values(), key=lambda visit: visit.began):
        if (seconds := monotonic() - visit.began) >= SLOW_SECONDS:
            reasons.setdefault(visit.entry.host, f"no answer for {seconds:.0f} s")
    for wait in await worker.frontier.waits(HOSTS_SHOWN):
        if wait.is_paused or wait.gap >= least:
            reasons[wait.name.removeprefix(SLOT)] = await _reason(worker, wait)
    if not (reasons or least or worker.lease_loop.held) and (elsewhere := (await worker.frontier.status()).in_flight):
        return [f"other workers ({elsewhere:,} in flight; those of a dead one come back after FRONTIER_LEASE_SECONDS)"]
    named = [f"{host} ({reason})" for host, reason in reasons.items()]
    return [*named[:HOSTS_SHOWN], "and others"] if len(named) > HOSTS_SHOWN else named


async def _reason(worker: Worker, wait: Wait) -> str:
    _, notes = await worker.frontier.notes(wait.name, 0)
    healths = (Health.unpack(note.value, 0.0) for note in notes if note.name.startswith(HEALTH))
    if failing := next(
        (health for health in healths if (health.failures or health.doubted) and not health.verdict), None
    ):
        return f"{failing.cause}; next try in {wait.seconds:.0f} s"
    return (
        f"a pause of {wait.seconds:.0f} s more" if wait.is_paused else f"a delay of {wait.gap:.3g} s between requests"
    )
