"""Each setting that this project reads or gives a default: its type, its default and its meaning.

After a change: python -m crawlerproj.config.reference
"""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from crawlerproj import __version__
from crawlerproj.config import kinds

_MIB = 1024 * 1024


def _any(default: Any, meaning: str) -> Any:
    """Declare a setting whose default is for any spider on the frontier."""
    return Field(default, description=meaning)


def _links(default: Any, meaning: str) -> Any:
    """Declare a setting whose default is the `links` spider's own."""
    return Field(default, description=meaning, json_schema_extra={"spider": "links"})


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    # What is crawled
    DEPTH_LIMIT: kinds.Count = _links(3, "How many links deep the crawl goes; 0 is no limit. `-a depth` wins.")
    FRONTIER_EXACT_DEPTH: kinds.OptionalSwitch = _any(
        None, "Finish each depth before the next. Unset, it is on but for `scope=any` with no depth limit."
    )
    MAX_PAGES_PER_HOST: kinds.Count = _any(0, "A host's further URLs end as `trap`; 0 is no limit.")
    TRAPS_ENABLED: kinds.Switch = _links(True, "Cut URLs that grow without end, and over-long ones.")
    URLLENGTH_LIMIT: kinds.Count = _links(4096, "A longer URL is a `trap`; 0 is no limit.")
    REDIRECT_ENABLED: kinds.Switch = _any(True, "Follow redirects.")
    REDIRECT_MAX_TIMES: kinds.Count = _any(20, "Hops in one chain. The next is `redirect_loop`.")
    RETRY_ENABLED: kinds.Switch = _any(True, "Try again after a failure that may pass.")
    RETRY_TIMES: kinds.Count = _any(2, "Further tries of one URL.")
    RETRY_HTTP_CODES: kinds.Statuses = _links(
        [408, 429, 500, 502, 503, 504, *range(520, 531)], "The statuses that are retried."
    )
    CLOSESPIDER_ERRORCOUNT: kinds.Count = _any(0, "Stop after this many exceptions in callbacks; 0 is never.")
    CLOSESPIDER_ITEMCOUNT: kinds.Count = _any(0, "Stop after this many records; 0 is never.")
    CLOSESPIDER_PAGECOUNT: kinds.Count = _any(0, "Stop after this many responses; 0 is never.")
    CLOSESPIDER_TIMEOUT: kinds.Number = _any(0, "Stop after this many seconds; 0 is never.")

    # Politeness
    ROBOTSTXT_OBEY: kinds.Switch = _links(True, "Obey robots.txt, its `Crawl-delay`, and a page's own `nofollow`.")
    ROBOTSTXT_USER_AGENT: kinds.Text = _any(None, "The name to look for in robots.txt. Unset, that in `USER_AGENT`.")
    CONCURRENT_REQUESTS: kinds.PositiveCount = _links(64, "URLs in hand in one process, until their records are out.")
    CONCURRENT_REQUESTS_PER_DOMAIN: kinds.PositiveCount = _links(2, "Requests in flight to a host, over all workers.")
    CONCURRENT_REQUESTS_PER_IP: kinds.Count = _any(0, "Above 0: `THROTTLE_BY=address`, with this many in flight.")
    THROTTLE_BY: kinds.Grouping = _any(
        None, "What shares one delay and one limit in flight. Unset, `domain` with `scope=domain`, else `host`."
    )
    DOWNLOAD_DELAY: kinds.Number = _links(0.25, "The least number of seconds between two requests to a host.")
    DOWNLOAD_DELAY_JITTER: kinds.Number = _links(0, "Lengthens each delay by a random share of up to this.")
    RANDOMIZE_DOWNLOAD_DELAY: kinds.OptionalSwitch = _any(None, "The old name for `DOWNLOAD_DELAY_JITTER=0.5`.")
    DOWNLOAD_SLOTS: kinds.Slots = _any({}, "Other limits for single hosts.")
    AUTOTHROTTLE_ENABLED: kinds.Switch = _links(True, "Adapt each host's delay to its latency and its errors.")
    AUTOTHROTTLE_START_DELAY: kinds.Number = _links(1, "The seconds that a host's delay starts at.")
    AUTOTHROTTLE_MAX_DELAY: kinds.Number = _any(60, "The seconds that a host's delay can grow to.")
    AUTOTHROTTLE_TARGET_CONCURRENCY: kinds.Positive = _any(1, "The delay moves towards the latency divided by this.")
    HOST_WAIT_MAX: kinds.Number = _any(
        120, "The longest wait for a failing host, for our own network, and for a `Retry-After` or `Crawl-delay`."
    )

    # What a request says
    USER_AGENT: kinds.Text = _links(
        f"crawlerproj/{__version__} (a polite crawler and link checker; obeys robots.txt)",
        "Add a way to reach you before a large crawl.",
    )
    DEFAULT_REQUEST_HEADERS: kinds.HeaderTable = _any(
        {}, "Headers beside `Accept` and `Accept-Language`; `null` removes one. See [who gets them](#secrets)."
    )
    HOST_HEADERS: kinds.HostHeaders = _any({}, "Headers for single hosts. `${NAME}` is read from the environment.")
    START_HEADERS: kinds.NamedValues = _any({}, "The same for the origins of the starts; `--header` adds one.")
    HTTPAUTH_USER: kinds.Text = _any(None, "The user for Basic authentication.")
    HTTPAUTH_PASS: kinds.Text = _any(None, "The password for Basic authentication.")
    HTTPAUTH_DOMAIN: kinds.Text = _any(None, "The domain, or `domain:port`, that gets the password. Required with it.")
    COOKIES_ENABLED: kinds.Switch = _any(True, "Keep the cookies that servers set, for all workers.")
    COMPRESSION_ENABLED: kinds.Switch = _any(True, "Ask for compressed bodies. One that comes unasked is decoded too.")

    # The network
    DOWNLOAD_TIMEOUT: kinds.Positive = _links(20, "Seconds for connecting, TLS and the whole response.")
    DOWNLOAD_MAXSIZE: kinds.Count = _links(16 * _MIB, "Bytes of a body after decoding; 0 is no limit.")
    CHECK_MAXSIZE: kinds.PositiveCount = _links(4 * _MIB, "With `check`: the bytes read of an outside page.")
    DOWNLOAD_FAIL_ON_DATALOSS: kinds.Switch = _links(
        False, "A body that still breaks off after retries is an error. Off, it is used, and its record says so."
    )
    DOWNLOAD_BIND_ADDRESS: kinds.Unchecked = _any(None, "The local IP address that connections leave from.")
    ALLOW_PRIVATE_ADDRESSES: kinds.OptionalSwitch = _any(
        None, "Connect to addresses that are not public. Unset, it is on if a start is on one."
    )
    HTTPPROXY_ENABLED: kinds.Switch = _any(True, "Use the proxies that the environment names.")
    DNS_SERVERS: kinds.Texts = _any([], "Name servers, as `ip`, `ip:port` or `[ipv6]:port`. Unset, `resolv.conf`'s.")
    DNS_TIMEOUT: kinds.OptionalPositive = _any(None, "Seconds for one lookup. Unset, `DOWNLOAD_TIMEOUT`, up to 60.")
    DNSCACHE_ENABLED: kinds.Switch = _any(True, "Keep each name for its TTL, but from a minute to an hour.")
    DNSCACHE_SIZE: kinds.Count = _any(10_000, "How many names are kept.")
    DOWNLOAD_VERIFY_CERTIFICATES: kinds.Switch = _links(True, "Refuse a certificate that is not valid for its host.")
    DOWNLOAD_TLS_MIN_VERSION: kinds.TlsVersion = _any(
        None, "The oldest version of TLS to use; unset, 1.2. An older one also lets in weak keys, as it must."
    )
    DOWNLOAD_TLS_MAX_VERSION: kinds.TlsVersion = _any(None, "The newest version of TLS to use.")
    DOWNLOADER_CLIENT_TLS_CIPHERS: kinds.Text = _any(
        "DEFAULT", "OpenSSL's cipher list, for TLS up to 1.2. `DEFAULT` offers DHE only where all else is refused."
    )
    HTTPCACHE_ENABLED: kinds.Switch = _any(False, "Answer from Scrapy's HTTP cache.")

    # Rendering
    BROWSER_EXECUTABLE: kinds.Text = _any(None, "The browser. Unset, Chromium or Chrome on `PATH`, else Playwright's.")
    BROWSER_TIMEOUT: kinds.Positive = _any(
        15, "Seconds for one page's rendering, apart from waiting for a host's turn."
    )
    BROWSER_WAIT_FOR: kinds.Text = _any(None, "A CSS selector. A page is not read before something matches it.")
    BROWSER_SCROLLS: kinds.Count = _any(5, "How often a page that keeps growing is scrolled to its end.")
    BROWSER_TABS: kinds.PositiveCount = _any(4, "Pages that one process renders at once.")
    BROWSER_RECYCLE_PAGES: kinds.PositiveCount = _any(500, "A browser is replaced after this many pages.")
    BROWSER_MAX_MEMORY: kinds.PositiveCount = _any(1024 * _MIB, "Bytes that one page may take.")

    # The crawl's state
    JOBDIR: kinds.Text = _any(None, "The folder that keeps one process's crawl, so that it can be resumed.")
    REDIS_URL: kinds.Text = _any(None, "The Redis that workers share a crawl through. Of a cluster, any node.")
    REDIS_HOST: kinds.Text = _any(None, "In place of `REDIS_URL`: the host.")
    REDIS_PORT: kinds.Count = _any(0, "In place of `REDIS_URL`: the port; 0 is Redis's usual one.")
    REDIS_DB: kinds.Count = _any(0, "The number of the Redis database.")
    REDIS_PARAMS: kinds.Table = _any({}, "Options for redis-py's connections.")
    REDIS_SENTINELS: kinds.Unchecked = _any(None, "In place of `REDIS_URL`: the hosts and ports of Sentinels.")
    REDIS_SENTINEL_PARAMS: kinds.Table = _any({}, "The Sentinels' `service_name`, and options for the connections.")
    REDIS_START_URLS_KEY: kinds.Text = _any(None, "The list that feeds a worker. Unset, `%(name)s:start_urls`.")
    REDIS_START_URLS_AS_SET: kinds.Switch = _any(False, "`REDIS_START_URLS_KEY` holds a set.")
    REDIS_START_URLS_AS_ZSET: kinds.Switch = _any(False, "`REDIS_START_URLS_KEY` holds a sorted set.")
    MAX_IDLE_TIME_BEFORE_CLOSE: kinds.Number = _any(0, "The idle seconds that end a worker which is fed; 0 is never.")
    FRONTIER_LEASE_SECONDS: kinds.Positive = _any(60, "How soon a dead worker's URLs go to others.")
    FRONTIER_ON_REDIS: kinds.OptionalSwitch = _any(None, "False: the Redis settings are for your own code alone.")
    FRONTIER_SHARDS: kinds.Shards = _any(0, "The parts of a new shared crawl; 0 is one for each Redis master.")
    SCHEDULER_PERSIST: kinds.Switch = _any(True, "Keep a shared crawl in Redis once it has finished.")
    SCHEDULER_QUEUE_KEY: kinds.Text = _any(None, "In place of `-a crawl`: the shared crawl's name; `%(spider)s` works.")
    SCHEDULER_DUPEFILTER_KEY: kinds.Text = _any(None, "The set of what your own code marks with `request_seen`.")
    SCHEDULER_FLUSH_ON_START: kinds.Switch = _any(False, "Delete the shared crawl first.")

    # Output
    FEEDS: kinds.Table = _any({}, "Where records go, as `-o` sets it. Unset, to stdout as JSON lines.")
    FEED_URI: kinds.Text = _any(None, "The old name for one of `FEEDS`, whose format is `FEED_FORMAT`.")
    FEED_EXPORT_ENCODING: kinds.Text = _links("utf-8", "The encoding of feeds.")
    FEED_EXPORT_FIELDS: kinds.Unchecked = _any(None, "The fields that feeds keep. Unset, all.")
    RECORDS_FILE: kinds.Text = _any(None, "For a plain spider: a file that gets a JSON line for each request.")
    IMAGES_STORE: kinds.Text = _any(None, "With `exif`: the local folder for thumbnails.")
    TEXT_STORE: kinds.Text = _any(None, "With `text`: a folder that gets one `.md` file for each page.")
    TEXT_TIMEOUT: kinds.Positive = _any(20, "With `text`: the seconds that extracting one page may take.")
    WARC_STORE: kinds.Text = _any(None, "A folder that gets all requests and responses, as `*.warc.gz`.")
    WARC_MAX_SIZE: kinds.PositiveCount = _any(1_000_000_000, "The bytes after which the next WARC file is begun.")
    KAFKA_RECORDS_URL: kinds.Text = _any(None, "Also send records to `kafka://HOST:PORT/TOPIC`.")
    KAFKA_PARAMS: kinds.Table = _any({}, "librdkafka's properties, for records and for seeds.")
    ELASTICSEARCH_URL: kinds.Text = _any(None, "Also send records to `http[s]://[USER:PASSWORD@]HOST:PORT/INDEX`.")
    ELASTICSEARCH_API_KEY: kinds.Text = _any(None, "An encoded API key, in place of a user and password.")
    ELASTICSEARCH_CA_CERTS: kinds.Text = _any(None, "A PEM file of authorities to trust in place of the system's.")
    SINK_START_TIMEOUT: kinds.Positive = _any(30, "Seconds to wait for Kafka's or Elasticsearch's first answer.")
    PROGRESS_ENABLED: kinds.Switch = _any(True, "Show progress on stderr.")
    PROGRESS_INTERVAL: kinds.Positive = _any(30, "Seconds between lines of progress, where stderr is no terminal.")
    METRICS_PORT: kinds.Count = _any(0, "Serve Prometheus metrics on this port; 0 is off.")
    METRICS_HOST: kinds.Text = _any("127.0.0.1", "The address that `METRICS_PORT` listens on.")
    LOG_ENABLED: kinds.Switch = _any(True, "Write the log, its warnings and the closing summary.")
    LOG_FILE: kinds.Text = _any(None, "The file that takes the log in place of stderr.")
    LOG_LEVEL: kinds.Unchecked = _any(None, "Unset, `WARNING`, or `INFO` with `LOG_FILE`.")
    LOG_VERSIONS: kinds.Texts = _links([], "The libraries whose versions are logged, which slows the start.")

    # Scrapy's parts
    SCHEDULER: kinds.Unchecked = _any(None, "A subclass of `FrontierScheduler`, or with Redis of `RedisScheduler`.")
    DUPEFILTER_CLASS: kinds.Unchecked = _any(
        None, "A subclass of `FrontierDupeFilter`, or with Redis of `RedisDupeFilter`."
    )
    DUPEFILTER_DEBUG: kinds.Switch = _any(False, "Log each of a spider's own requests that is dropped as a repeat.")
    DOWNLOADER: kinds.Unchecked = _any(None, "A subclass of `LeaseDownloader`.")
    DOWNLOADER_STATS: kinds.Switch = _links(False, "Count requests and bytes in Scrapy's stats, which takes CPU.")
    CONCURRENT_ITEMS: kinds.PositiveCount = _links(1, "Items of one response that are in the pipelines at once.")
    WARN_ON_GENERATOR_RETURN_VALUE: kinds.Switch = _links(False, "Read each callback's source for a `return`.")
    TELNETCONSOLE_ENABLED: kinds.Switch = _links(False, "Open Scrapy's telnet console, a port that runs code.")
    REMOTE_CONTROL_ENABLED: kinds.Switch = _links(False, "Open Scrapy's remote control, a port that runs code.")
