"""Every request is read back from the frontier, as if another worker had made it."""

from crawlerproj.scheduler import plain_queue
from shop.settings import *  # noqa: F403

plain_queue.LIVE_REQUESTS = 0
