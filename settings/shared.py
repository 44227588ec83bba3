"""Any number of processes, which share each crawl through Redis."""

import os

from crawlerproj.settings import *  # noqa: F403

REDIS_URL = os.environ.get("REDIS_URL", "redis://127.0.0.1:6379")
