"""The embedded frontier: one process, one SQLite database, no server."""
