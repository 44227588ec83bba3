"""The few lines at the end of a crawl: what came of it, what was left out, and what would let that in."""

from crawlerproj.config import uses_redis
from crawlerproj.frontier.messages import Status
from crawlerproj.text import PROGRAM, counted
from crawlerproj.worker.summary_notes import SHOWN
from crawlerproj.worker.tallies import Tallies
from crawlerproj.worker.visit import TRUNCATED
from crawlerproj.worker.worker import Worker

_WIDER = {"page": "host", "path": "host", "host": "domain or any", "domain": "any"}
_REFUSED = {
    "robots": "kept out by robots.txt (-s ROBOTSTXT_OBEY=false, on a site of your own)",
    "throttled": "on hosts that asked for a long wait (raise HOST_WAIT_MAX)",
    "trap": "taken for traps, or over a limit (URLLENGTH_LIMIT, MAX_PAGES_PER_HOST, -s TRAPS_ENABLED=false)",
    "private_address": "at private addresses (-s ALLOW_PRIVATE_ADDRESSES=true)",
    "dropped": "dropped by a middleware (-L DEBUG shows why)",
    "blocked": "on blocked hosts (host NAME --reset, then retry)",
    "too_large": "too large to read (DOWNLOAD_MAXSIZE; for an outside page, CHECK_MAXSIZE)",
}
_PASSED_OVER = {
    "allow": "not matching -a allow",
    "deny": "matching -a deny",
    "nofollow": "on pages marked nofollow (-s ROBOTSTXT_OBEY=false)",
    "dupefilter": "that DUPEFILTER_CLASS had seen",
    "external": "on other hosts (-a external=true)",
}
_REMARKS = {
    "bad_robots": ("Hosts not crawled because their robots.txt failed; try them later:", "  {}: {}"),
    "copy": (None, "Assumed from its canonical URL that {} is a copy of {} (--site-url)."),
    "given_up": ("Hosts given up after HOST_WAIT_MAX:", "  {}: {}"),
    "many_sitemaps": (None, "Of the sitemaps that {} names, only the first {} were read; give the others as starts."),
    "moved_start": ("Starts that redirect to another site, which was crawled in their place:", "  {} redirects to {}"),
    "no_text": ("Pages whose text could not be extracted:", "  {}: {}"),
    "unrendered": ("Pages that could not be rendered, and were read without their scripts:", "  {}: {}"),
    "partly_rendered": ("Rendered pages that may lack content:", "  {}: {}"),
    "late_render": (
        "Pages that needed the browser, after others like them went without it (-a render=always):",
        "  {}",
    ),
}


def summary(worker: Worker, seconds: float) -> list[str]:
    """Return the lines. The counts of URLs are the whole crawl's, and those of links passed over are this worker's."""
    status = worker.last_status
    if not worker.has_begun or (worker.error and not (status and status.done)):
        return []
    kept_in = "redis" if uses_redis(worker.settings) else "folder" if worker.config.JOBDIR else None
    if status is None:
        return ["Stopped."]
    tallies = Tallies.of(status)
    if worker.was_finished:
        again = f"`{PROGRAM} reset --crawl {worker.name}`" if kept_in == "redis" else "a new JOBDIR"
        return [
            f"Crawl {worker.name} is already finished, with {counted(tallies.total, 'URL')}; {again} starts it afresh."
        ]
    waiting = status.queued + status.in_flight
    # Links that are no URLs wait on a host that is none.
    hosts = status.hosts - ("invalid_url" in status.tallies)
    word = "Stopped" if waiting or worker.error or worker.interrupted else "Finished"
    lines = [
        f"{word} after {duration(seconds)}: {counted(tallies.total, 'URL')} on {counted(hosts, 'host')},"
        f" {counted(tallies.failed, 'error')}."
    ]
    if tallies.errors:
        lines.append(f"Errors: {', '.join(f'{count:,} {name}' for name, count in tallies.errors.items())}")
    if cut := tallies.outcomes[TRUNCATED]:
        lines.append(f"{counted(cut, 'response')} broke off; what arrived was used, and is marked `truncated`.")
    if worker.spider_errors:
        lines.append(f"The spider's own code failed on {counted(worker.spider_errors, 'URL')}; see above.")
    lines += _about_kept(worker, status, kept_in)
    if left_out := [f"  {count:,} {reason}" for count, reason in _left_out(worker, status, tallies) if count]:
        lines += ["Left out:", *left_out]
    lines += _summary_notes(worker)
    if waiting:
        how = "The same command goes on from here." if kept_in else "With -s JOBDIR=FOLDER a crawl can be resumed."
        how = f"The crawl is paused. After `{PROGRAM} resume`, the same command goes on." if status.paused else how
        lines.append(f"Still queued: {counted(waiting, 'URL')}. {how}")
    return lines


def _about_kept(worker: Worker, status: Status, kept_in: str | None) -> list[str]:
    place = f"--crawl {worker.name} -s REDIS_URL=…" if kept_in == "redis" else f"-s JOBDIR={worker.config.JOBDIR}"
    lines = {
        f"Kept for `crawlerproj retry {place}`: {counted(status.kept, 'failed request')}.": kept_in and status.kept,
        f"{counted(worker.unstored, 'request')} could not be stored, and stayed in this process.": worker.unstored,
        f"{counted(worker.unkept_failures, 'more failure')} could not be kept; see above.": worker.unkept_failures,
    }
    return [line for line, holds in lines.items() if holds]


def _left_out(worker: Worker, status: Status, tallies: Tallies) -> list[tuple[int, str]]:
    spec, passed_over = worker.spec, worker.discovery.left_out
    return [
        (status.cut, f"beyond depth {spec.depth} (raise --depth or DEPTH_LIMIT; 0 is no limit)"),
        (passed_over["scope"], f"outside the scope (-a scope={_WIDER.get(spec.scope)})"),
        *((passed_over[name], reason) for name, reason in _PASSED_OVER.items()),
        *((tallies.outcomes[name], reason) for name, reason in _REFUSED.items()),
        (worker.bad_rows, "bad rows among the seeds (-L INFO shows them all)"),
    ]


def _summary_notes(worker: Worker) -> list[str]:
    lines: list[str] = []
    for topic, (heading, line) in _REMARKS.items():
        if texts := sorted(worker.summary_notes.texts[topic].items()):
            lines += filter(None, [heading, *(line.format(*text) for text in texts[:SHOWN])])
            lines += ["  and more; the records have them all"] * (len(texts) > SHOWN)
    return lines


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
