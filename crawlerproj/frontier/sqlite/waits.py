"""What a host is waiting for."""

from crawlerproj.frontier.messages import PREREQUISITE, HeldBy, Wait
from crawlerproj.frontier.sqlite.hosts import Host, Hosts, State
from crawlerproj.frontier.sqlite.queues import Queues


def wait_of(host: Host, hosts: Hosts, queues: Queues, now: float) -> Wait:
    head = queues.head(host)
    held_by: HeldBy | None = None
    if host.is_blocked:
        held_by = "block"
    elif host.awaited:
        held_by = "prerequisite"
    elif head is not None and head > queues.ceiling(host.site):
        held_by = "barrier"
    limiter = hosts.read(host.slot) if host.state == State.IN_LINE else host
    return Wait(
        host.name,
        seconds=max(0.0, limiter.due - now),
        is_paused=limiter.paused_until > now and limiter.paused_until >= limiter.due,
        gap=limiter.last_gap,
        floor=limiter.floor,
        queued=host.queued - (queues.prerequisites(host) if head == PREREQUISITE else 0),
        in_flight=host.in_flight,
        held_by=held_by,
        slot=limiter.name if limiter is not host else "",
    )
