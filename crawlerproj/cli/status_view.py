"""What `status` prints."""

import json
from dataclasses import asdict

from crawlerproj.frontier.messages import HostControl
from crawlerproj.text import counted, printable
from crawlerproj.worker.snapshot import Snapshot
from crawlerproj.worker.summary import duration
from crawlerproj.worker.tallies import LEFT_OUT, Tallies

#: Of the hosts that have a control, and of those that a stalled crawl waits for.
CONTROLS_SHOWN, WAITS_SHOWN = 10, 3


def as_text(snapshot: Snapshot, *, with_hosts: bool) -> str:
    status, tallies, seconds = snapshot.status, Tallies.of(snapshot.status), snapshot.seconds_left
    controls = [f"{name}: {described(control)}" for name, control in snapshot.controls.items()]
    if len(controls) > CONTROLS_SHOWN:
        controls[CONTROLS_SHOWN:] = [f"and {len(controls) - CONTROLS_SHOWN:,} more (--json has them all)"]
    is_stalled = snapshot.state == "running" and status.rate < 1 and not with_hosts
    waits = [f"{wait.name} ({reason})" for wait, reason in snapshot.backlogs.items() if is_stalled]
    rows = [
        ("crawl", snapshot.name),
        ("state", snapshot.state),
        *((name, f"{getattr(status, name):,}") for name in ("queued", "in_flight", "done", "cut")),
        ("errors", _by_kind(tallies.errors) or "0"),
        ("left_out", _by_kind({kind: count for kind, count in tallies.outcomes.most_common() if kind in LEFT_OUT})),
        ("kept", f"{counted(status.kept, 'failure')}, for retry" if status.kept else ""),
        *((name, f"{getattr(status, name):,}") for name in ("hosts", "workers")),
        ("rate", f"{status.rate:,.1f} URLs/s"),
        ("time_left", f"about {duration(seconds)}, for the URLs found so far" if seconds else ""),
        *(("waiting", line) for line in waits[:WAITS_SHOWN]),
        *(("control", line) for line in controls),
    ]
    lines = [f"{label:<10} {value}" for label, value in rows if value]
    return "\n".join(map(printable, lines + (_host_table(snapshot) if with_hosts else [])))


def as_json(snapshot: Snapshot, *, with_hosts: bool) -> str:
    status, seconds = snapshot.status, snapshot.seconds_left
    fields = {
        "crawl": snapshot.name or None,
        "state": snapshot.state,
        **asdict(status),
        "rate": round(status.rate, 1),
        "errors": Tallies.of(status).errors,
        "seconds_left": seconds and round(seconds, 1),
        "controls": {name: control._asdict() for name, control in snapshot.controls.items()},
    }
    if with_hosts:
        fields["backlogs"] = [
            {
                "host": wait.name,
                "queued": wait.queued,
                "in_flight": wait.in_flight,
                "delay": round(wait.gap, 3),
                "due_in": round(wait.seconds, 1),
                "reason": reason,
            }
            for wait, reason in snapshot.backlogs.items()
        ]
    return json.dumps(fields)


def described(control: HostControl) -> str:
    parts = [
        "blocked" * control.is_blocked,
        "" if control.delay is None else f"a delay of {control.delay:g} s",
        control.concurrency and f"at most {control.concurrency:,} in flight",
    ]
    return ", ".join(map(str, filter(None, parts))) or "the crawl's own limits"


def _by_kind(counts: dict[str, int]) -> str:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    return kinds and f"{sum(counts.values()):,} ({kinds})"


def _host_table(snapshot: Snapshot) -> list[str]:
    rows = [(wait.name, f"{wait.queued:,}", f"{wait.in_flight:,}", why) for wait, why in snapshot.backlogs.items()]
    if not rows:
        return ["", "No host has anything queued."]
    rows.insert(0, ("host", "queued", "in_flight", "why it waits"))
    width = max(len(row[0]) for row in rows)
    return ["", *(f"{host:<{width}}  {queued:>9}  {in_flight:>9}  {why}" for host, queued, in_flight, why in rows)]
