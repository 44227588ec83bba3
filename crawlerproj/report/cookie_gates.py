"""Cookie gates that several links share.

A cookie gate sends each visitor back to where that visitor came from, but it is fetched once and has one record. So
the records tell where it sent one link, and nothing of the others.
"""

from itertools import pairwise

from crawlerproj.report.store import Chain, Store, StoredRecord

TEMPORARY_REDIRECTS = frozenset({302, 303, 307})


def shared_gate(store: Store, chain: Chain) -> StoredRecord | None:
    """Return the hop beyond which a chain follows the answer that another link was given, if there is one."""
    hops = chain.hops
    if len(hops) < 2 or hops[-1].error == "redirect_loop":
        return None
    for before, hop in pairwise(hops):
        if not (_is_temporary(before) and _is_temporary(hop)):
            continue
        if not chain.loops and hop.redirect_to == hop.referrer != before.url:
            return hop
        # The crawl marks a loop that it walked. This one is pieced together from the visits of several links.
        if chain.loops and store.value("SELECT count(*) FROM records WHERE redirect_to = ?", hop.url) > 1:
            return hop
    return None


def _is_temporary(hop: StoredRecord) -> bool:
    return hop.status in TEMPORARY_REDIRECTS and hop.redirect_to is not None and hop.error is None
