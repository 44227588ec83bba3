"""The embedded frontier: one process, one SQLite database, no server."""

from crawlerproj.frontier.sqlite.frontier import SqliteFrontier

__all__ = ["SqliteFrontier"]
