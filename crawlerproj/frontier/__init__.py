"""The queue of URLs, the seen set and each host's limits: one protocol, with SQLite or Redis behind it."""
