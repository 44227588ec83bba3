"""Very many hosts and few pages of each. It needs no server; add -s REDIS_URL=… to share the work."""

from crawlerproj.settings import *  # noqa: F403

# With the idle connections, this stays within the usual limit of 1,024 open files.
CONCURRENT_REQUESTS = 400
CONCURRENT_REQUESTS_PER_DOMAIN = 1
DOWNLOAD_TIMEOUT = 15
# Room for a phone's photograph, which -a exif=true fetches whole if it has a position.
DOWNLOAD_MAXSIZE = 8 * 1024 * 1024
RETRY_TIMES = 1
