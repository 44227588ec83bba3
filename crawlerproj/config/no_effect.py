"""The settings of Scrapy and scrapy-redis that have no effect on the frontier, and what holds instead."""

from typing import NamedTuple


class Ignored(NamedTuple):
    #: With spaces between.
    names: str
    instead: str
    #: The values that ask for what holds anyway, as text in lower case.
    harmless: tuple[str, ...] = ()
    #: A word in the name of Scrapy's component that reads them, or of its table. A user can turn that on.
    reader: str = ""


_ON, _OFF = ("true", "1"), ("false", "0")
_ORDER = "each host's URLs are fetched breadth-first"
_REFRESH = "a refresh is always followed, as a link"
_REFERER = "no Referer is sent with links"
_STATUSES = "responses of every status reach `parse`"
_HTTP = "requests use HTTP/1.1"
_HANDLER = "DownloadHandler"
_GONE = "Scrapy no longer has it"

IGNORED = [
    Ignored("AUTOTHROTTLE_DEBUG", "delays adapt without a log; records have elapsed_ms", _OFF),
    Ignored("COOKIES_DEBUG", "cookies are not logged", _OFF, "CookiesMiddleware"),
    Ignored("CRAWLSPIDER_FOLLOW_LINKS", "-a scope=page follows no links", _ON),
    Ignored("DEPTH_PRIORITY REDIRECT_PRIORITY_ADJUST RETRY_PRIORITY_ADJUST", _ORDER, ("0",)),
    Ignored("DEPTH_STATS_VERBOSE", "each record has its depth", _OFF, "DepthMiddleware"),
    Ignored("DNS_RESOLVER TWISTED_DNS_RESOLVER", "c-ares resolves names; see DNS_SERVERS", (), _HANDLER),
    Ignored("DOWNLOAD_WARNSIZE", "each record has its size, and DOWNLOAD_MAXSIZE is the limit", ("0",), _HANDLER),
    Ignored(
        "DOWNLOADER_CLIENTCONTEXTFACTORY DOWNLOADER_CLIENT_TLS_METHOD",
        "set DOWNLOAD_TLS_MIN_VERSION, DOWNLOAD_TLS_MAX_VERSION or DOWNLOAD_VERIFY_CERTIFICATES",
        ("tls",),
        _HANDLER,
    ),
    Ignored("DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING", "only a failed handshake is told, in its record", _OFF, _HANDLER),
    Ignored("FTP_PASSIVE_MODE FTP_PASSWORD FTP_USER", "only http and https are fetched", (), "ITEM_PIPELINES"),
    Ignored("HTTP2_MAX_FRAME_SIZE HTTPX_HTTP2_ENABLED", _HTTP, _OFF, _HANDLER),
    Ignored("HTTPERROR_ALLOW_ALL HTTPERROR_ALLOWED_CODES", _STATUSES, _ON, "HttpErrorMiddleware"),
    Ignored("HTTPPROXY_AUTH_ENCODING", "a proxy's password is sent as UTF-8", ("utf-8", "utf8"), "ProxyMiddleware"),
    Ignored("METAREFRESH_ENABLED", _REFRESH, _ON, "MetaRefreshMiddleware"),
    Ignored("METAREFRESH_IGNORE_TAGS METAREFRESH_MAXDELAY", _REFRESH, (), "MetaRefreshMiddleware"),
    Ignored("META_COPY_WARN_SKIP_KEYS", "copies of meta are not looked for"),
    Ignored("REFERER_ENABLED", _REFERER, _OFF, "RefererMiddleware"),
    Ignored("REFERRER_POLICIES REFERRER_POLICY", _REFERER, ("no-referrer",), "RefererMiddleware"),
    Ignored("RETRY_EXCEPTIONS", "timeouts, lost connections and failed lookups are retried", (), "RetryMiddleware"),
    Ignored("RETRY_GIVE_UP_LOG_LEVEL", "a URL that is given up gets a record, not a log line", (), "RetryMiddleware"),
    Ignored("ROBOTSTXT_PARSER", "Protego reads robots.txt", ("scrapy.robotstxt.protegorobotparser",)),
    Ignored("SCHEDULER_DEBUG", "the first request that cannot be stored is always logged", _ON + _OFF),
    Ignored(
        "SCHEDULER_DISK_QUEUE SCHEDULER_MEMORY_QUEUE SCHEDULER_PRIORITY_QUEUE SCHEDULER_QUEUE_CLASS "
        "SCHEDULER_START_DISK_QUEUE SCHEDULER_START_MEMORY_QUEUE",
        _ORDER,
    ),
    Ignored(
        "FILES_EXPIRES FILES_RESULT_FIELD FILES_STORE FILES_STORE_GCS_ACL FILES_STORE_S3_ACL FILES_URLS_FIELD "
        "IMAGES_EXPIRES IMAGES_MIN_HEIGHT IMAGES_MIN_WIDTH IMAGES_RESULT_FIELD IMAGES_STORE_GCS_ACL "
        "IMAGES_STORE_S3_ACL IMAGES_THUMBS IMAGES_URLS_FIELD MEDIA_ALLOW_REDIRECTS REDIS_ITEMS_KEY "
        "REDIS_ITEMS_SERIALIZER",
        "it is for an item pipeline, and ITEM_PIPELINES has none",
        reader="ITEM_PIPELINES",
    ),
    Ignored(
        "PERIODIC_LOG_DELTA PERIODIC_LOG_STATS PERIODIC_LOG_TIMING_ENABLED STATSMAILER_RCPTS",
        "it is for an extension, and EXTENSIONS has none",
        _OFF,
        "EXTENSIONS",
    ),
    Ignored("REDIS_DECODE_RESPONSES", "the frontier decodes Redis's replies itself", _OFF),
    Ignored("REDIS_ENCODING", "text in Redis is UTF-8", ("utf-8", "utf8")),
    Ignored("REDIS_START_URLS_BATCH_SIZE", "start URLs are taken as the crawl has room for them"),
    Ignored("SCHEDULER_IDLE_BEFORE_CLOSE", "set MAX_IDLE_TIME_BEFORE_CLOSE", ("0",)),
    Ignored("SCHEDULER_SERIALIZER", "requests are stored as JSON", ("json",)),
    Ignored("STATS_KEY", "it is for scrapy-redis's STATS_CLASS"),
    Ignored("REQUEST_FINGERPRINTER_IMPLEMENTATION", _GONE, ("2.7",)),
    Ignored(
        "AJAXCRAWL_ENABLED AJAXCRAWL_MAXSIZE AUTOTHROTTLE_MAX_CONCURRENCY AUTOTHROTTLE_MIN_DOWNLOAD_DELAY BOT_VERSION "
        "CONCURRENT_REQUESTS_PER_SPIDER DEFAULT_RESPONSE_ENCODING DEPTH_STATS DOWNLOADER_HTTPCLIENTFACTORY "
        "ENCODING_ALIASES LOG_UNSERIALIZABLE_REQUESTS MEMDEBUG_NOTIFY MEMUSAGE_REPORT REDIRECT_MAX_METAREFRESH_DELAY "
        "RESPONSE_CLASSES SELECTORS_BACKEND SPIDER_MANAGER_CLASS SQLITE_DB STATS_ENABLED TRACK_REFS WEBSERVICE_ENABLED",
        _GONE,
    ),
]
BY_NAME = {name: ignored for ignored in IGNORED for name in ignored.names.split()}

_QUEUES = "the frontier gives each host's requests by priority, and then in the order in which they came"
#: The same for a plain spider, which keeps nearly all of Scrapy's components.
IGNORED_IF_PLAIN = [
    Ignored(
        "SCHEDULER_DISK_QUEUE SCHEDULER_MEMORY_QUEUE SCHEDULER_PRIORITY_QUEUE SCHEDULER_QUEUE_CLASS "
        "SCHEDULER_START_DISK_QUEUE SCHEDULER_START_MEMORY_QUEUE",
        _QUEUES,
        (
            *(f"scrapy_redis.queue.{name}" for name in ("priorityqueue", "spiderpriorityqueue")),
            *(f"scrapy.squeues.{name}" for name in ("picklefifodiskqueue", "fifomemoryqueue")),
            "scrapy.pqueues.downloaderawarepriorityqueue",
        ),
    ),
    Ignored("SCHEDULER_DUPEFILTER_KEY", "the frontier keeps the seen set; -a crawl=NAME names a crawl"),
    Ignored(
        "ALLOW_PRIVATE_ADDRESSES CHECK_MAXSIZE FRONTIER_EXACT_DEPTH HOST_HEADERS MAX_PAGES_PER_HOST START_HEADERS "
        "BROWSER_EXECUTABLE BROWSER_MAX_MEMORY BROWSER_RECYCLE_PAGES BROWSER_SCROLLS BROWSER_TABS BROWSER_TIMEOUT "
        "BROWSER_WAIT_FOR TEXT_STORE TEXT_TIMEOUT TRAPS_ENABLED",
        "it is for the links spider and its subclasses",
    ),
    *(BY_NAME[name] for name in ("SCHEDULER_IDLE_BEFORE_CLOSE", "SCHEDULER_SERIALIZER")),
]

#: Scrapy's components whose work ours do, so that turning them off changes nothing, and the setting that does.
SWITCHED_BY = {
    "AutoThrottle": "AUTOTHROTTLE_ENABLED",
    "CookiesMiddleware": "COOKIES_ENABLED",
    "DefaultHeadersMiddleware": "DEFAULT_REQUEST_HEADERS",
    "DepthMiddleware": "DEPTH_LIMIT",
    "DownloadTimeoutMiddleware": "DOWNLOAD_TIMEOUT",
    "FeedExporter": "FEEDS",
    "HttpAuthMiddleware": "HTTPAUTH_USER",
    "HttpCompressionMiddleware": "COMPRESSION_ENABLED",
    "HttpProxyMiddleware": "HTTPPROXY_ENABLED",
    "OffsiteMiddleware": "-a scope",
    "RedirectMiddleware": "REDIRECT_ENABLED",
    "RetryMiddleware": "RETRY_ENABLED",
    "RobotsTxtMiddleware": "ROBOTSTXT_OBEY",
    "UrlLengthMiddleware": "URLLENGTH_LIMIT",
    "UserAgentMiddleware": "USER_AGENT",
}
