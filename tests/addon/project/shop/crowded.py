"""As in a large crawl, all but the latest request is read back from the frontier."""

from crawlerproj.scheduler import plain_queue
from shop.settings import *  # noqa: F403

plain_queue.LIVE_REQUESTS = 1
