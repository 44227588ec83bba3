"""The shared frontier, on Redis or Redis Cluster. docs/frontier.md explains it."""
