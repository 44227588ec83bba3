"""One process, which keeps its crawl on disk so that the same command resumes it."""

from crawlerproj.settings import *  # noqa: F403

JOBDIR = "crawl-state"
