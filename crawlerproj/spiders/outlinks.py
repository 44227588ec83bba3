"""Taking up the URLs that a record names, whether it was read now or by an earlier crawl."""

import re
from collections.abc import Iterable

from crawlerproj.job.entry_state import CHECK, IMAGE, NOFOLLOW, OUTSIDE
from crawlerproj.policy.false_alarms import is_added_by_cdn
from crawlerproj.records import Link, Record
from crawlerproj.urls import WEB_SCHEMES, normalize
from crawlerproj.worker.visit import Visit
from crawlerproj.worker.worker import Worker

_LOADED_KINDS = re.compile("stylesheet|icon|preload|manifest")


def is_loaded(embed: Link) -> bool:
    """Tell whether a browser loads it with the page."""
    return not embed["text"].startswith(("<link", "<meta")) or bool(_LOADED_KINDS.search(embed.get("rel", "")))


def take_up_earlier(worker: Worker, visit: Visit, record: Record) -> None:
    if "links" not in record:
        take_up_embeds(worker, visit, record)
        return
    targets = _targets(record["links"], record)
    if worker.spec.check or worker.spec.site_url:
        targets = [url for url in targets if not is_added_by_cdn(url)]
    take_up_page(worker, visit, record, targets)


def take_up_page(worker: Worker, visit: Visit, record: Record, targets: list[str]) -> None:
    """`targets` are the distinct web URLs of its links."""
    spec, discovery, flags = worker.spec, worker.discovery, visit.entry.flags
    if spec.soft_404:
        discovery.decoy(visit.entry)
    if flags & CHECK:
        facts = record.get("facts", {})
        if facts.get("keeps_fragment") and "refresh" in facts and not flags & NOFOLLOW:
            discovery.check(visit, filter(None, [normalize(facts["refresh"])]))
    if flags & (CHECK | OUTSIDE):
        return
    if spec.exif:
        discovery.check(
            visit, (url.partition("#")[0] for url in record["images"] if url.startswith(WEB_SCHEMES)), IMAGE
        )
    if spec.render != "never":
        targets = discovery.with_routes(visit, targets, (link["url"] for link in record["links"]))
    discovery.follow(visit, targets, nofollow=worker.config.ROBOTSTXT_OBEY and "nofollow" in record)
    take_up_embeds(worker, visit, record)
    if spec.check and (beyond := discovery.beyond_depth(visit, targets)):
        record["beyond_depth"] = beyond


def take_up_embeds(worker: Worker, visit: Visit, record: Record) -> None:
    """Take up what a page or a style sheet loads, and its hrefs that are no URLs."""
    if "invalid" in record:
        worker.discovery.invalid(visit, record["invalid"])
    if "embeds" in record:
        embeds = record["embeds"] if worker.spec.check else filter(is_loaded, record["embeds"])
        targets = [url for url in _targets(embeds, record) if not is_added_by_cdn(url)]
        worker.discovery.check(visit, targets, visit.entry.flags & OUTSIDE)


def _targets(links: Iterable[Link], record: Record) -> list[str]:
    invalid = set(record.get("invalid", ()))
    urls = (url for link in links if (url := link["url"]).startswith(WEB_SCHEMES) and url not in invalid)
    return list(dict.fromkeys(url.partition("#")[0] for url in urls))
