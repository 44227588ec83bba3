"""The shared frontier, on Redis or Redis Cluster. docs/frontier.md explains it."""

from crawlerproj.frontier.redis.frontier import RedisFrontier

__all__ = ["RedisFrontier"]
