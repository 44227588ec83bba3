"""The names of a crawl's keys, and which shard holds what."""

from itertools import count
from urllib.parse import quote, unquote_to_bytes

from redis.crc import key_slot

#: The version of everything that is stored. Raise it with any change to the keys or to what they hold.
FORMAT = 2
#: Format 2 only adds fields, so a crawl in format 1 is read as it lies.
READABLE_FORMATS = (b"1", b"2")
#: The set of published URLs has a version of its own.
PUBLISHED_FORMAT = 1
PREFIX = "crawlerproj:"
SHARD_KEYS = (
    *("state", "seen", "hosts", "chunks", "due", "fresh", "held", "parked", "thawing"),
    *("leases", "workers", "alive", "loads", "closed", "notes", "expiries", "failures", "backlogs", "controls"),
)
MANIFEST_PATTERN = PREFIX + "{*}:charter"


def crawl_of(manifest_key: bytes) -> str:
    return unquote_to_bytes(manifest_key.partition(b"{")[2].partition(b"/")[0]).decode(errors="replace")


class Keys:
    """The keys of one crawl. Each hash tag is its quoted name, a slash and a number."""

    def __init__(self, name: str) -> None:
        # Quoting leaves no brace, slash or wildcard, so that no crawl's pattern matches the keys of another.
        self._stem = f"{PREFIX}{{{quote(name, safe='', errors='surrogatepass')}/"
        self.pattern = self._stem + "*"
        self.manifest = self._key(0, "charter")
        self.published = self._key(0, "published")
        self.dupefilter = self._key(0, "dupefilter")

    def _key(self, tag: int, name: str) -> str:
        return f"{self._stem}{tag}}}:{name}"

    def shard_keys(self, tag: int, epoch: str) -> list[str]:
        return [self._key(tag, f"{epoch}:{name}") for name in SHARD_KEYS]

    def spread(self, shards: int, owners: list[object]) -> list[int]:
        """Choose tags that give each node an even part of the shards. `owners` has the node of each slot.

        The first shard lies with the manifest, so that one script can see both.
        """
        load = dict.fromkeys(owners, 0)
        tags: list[int] = []
        for tag in count():
            owner = owners[key_slot(self._key(tag, "").encode())]
            if load[owner] == min(load.values()):
                load[owner] += 1
                tags.append(tag)
                if len(tags) == shards:
                    break
        return tags
