"""A seed as a Kafka message, and back."""

from crawlerproj.output.kafka_publisher import Message
from crawlerproj.seeds.parsing import Seed, parse_seed

#: Marks a URL whose scheme is a guess, so that the key stays a URL for every other reader.
BARE_HEADER = "bare"


def message_for(seed: Seed) -> Message:
    url = seed.url.encode()
    return Message(url, url, {BARE_HEADER: b"1"} if seed.bare else None)


def seed_from(key: bytes | None, value: bytes | None, *, bare: bool = False) -> Seed:
    """Take the value if it is a URL, else the key, else a value that is a bare domain. Raise ValueError otherwise."""
    seeds: list[Seed] = []
    reason = "it has no key and no value"
    for data in filter(None, (value, key)):
        try:
            seeds.append(parse_seed(data.decode(errors="replace")))
        except ValueError as error:
            reason = str(error)
        if seeds and not seeds[0].bare:
            break
    if not seeds:
        raise ValueError(reason)
    seed = seeds[-1]
    return seed._replace(bare=True) if bare and seed.url.startswith("https:") else seed
