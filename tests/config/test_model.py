"""The model, and what is derived from it."""

import re
from pathlib import Path

import pytest
import scrapy_redis
from scrapy.settings import Settings

from crawlerproj.config import config_of, defaults, reference, warnings
from crawlerproj.config.no_effect import BY_NAME
from crawlerproj.config.values import FIELDS, SCRAPY_DEFAULTS
from crawlerproj.errors import InputError
from tests.support.cli import ROOT

#: Read by parts of Scrapy that the add-on leaves in place.
LEFT_TO_SCRAPY = re.compile(
    r"""(AWS|CLOSESPIDER|FEED|HTTPCACHE|LOG|MAIL|MEMUSAGE|REMOTE_CONTROL|SPIDER|STATS|TELNETCONSOLE)_\w+ | \w+_BASE
    | ADDONS | ASYNCIO_EVENT_LOOP | BOT_NAME | COMMANDS_MODULE | DEFAULT_DROPITEM_LOG_LEVEL | DEFAULT_ITEM_CLASS
    | DOWNLOADER_MIDDLEWARES | DOWNLOAD_HANDLERS | EDITOR | EXTENSIONS | FORCE_CRAWLER_PROCESS | GCS_PROJECT_ID
    | ITEM_PIPELINES | ITEM_PROCESSOR | LOGSTATS_INTERVAL | MEMDEBUG_ENABLED | NEWSPIDER_MODULE
    | REQUEST_FINGERPRINTER_CLASS
    | REACTOR_THREADPOOL_MAXSIZE | SCRAPER_SLOT_MAX_ACTIVE_SIZE | TEMPLATES_DIR | TWISTED_REACTOR(_ENABLED)?""",
    re.VERBOSE,
)


def names_in(package, pattern):
    return {name for path in package.rglob("*.py") for name in re.findall(pattern, path.read_text())}


def test_the_reference_is_current():
    assert (ROOT / "docs/settings.md").read_text().partition(reference.MARK)[2] == reference.tables()


def test_every_setting_of_scrapy_and_scrapy_redis_is_accounted_for():
    names = SCRAPY_DEFAULTS.keys() | names_in(Path(scrapy_redis.__file__).parent, r'"([A-Z]+_[A-Z_]+)"')
    assert {name for name in names - FIELDS.keys() - BY_NAME.keys() if not LEFT_TO_SCRAPY.fullmatch(name)} == set()
    assert not FIELDS.keys() & BY_NAME.keys()


def test_every_setting_that_the_code_reads_is_in_the_model():
    names = names_in(ROOT / "crawlerproj", r'(?:settings(?:\[|\.get\w*\(|, )|is_set\()"([A-Z_]+)"')
    assert "DOWNLOAD_MAXSIZE" in names
    assert {name for name in names - FIELDS.keys() if not LEFT_TO_SCRAPY.fullmatch(name)} - BY_NAME.keys() == {
        "SETTINGS_MODULE"
    }


def test_text_becomes_typed_values():
    given = {"DOWNLOAD_DELAY": "1.5", "RETRY_HTTP_CODES": "500,503", "TRAPS_ENABLED": "0", "JOBDIR": Path("job")}
    config = config_of(Settings(given | {"USER_AGENT": None, "HOST_WAIT_MAX": None, "HTTPAUTH_PASS": "\udcff"}))
    assert (config.DOWNLOAD_DELAY, config.RETRY_HTTP_CODES, config.TRAPS_ENABLED) == (1.5, [500, 503], False)
    assert (config.JOBDIR, config.USER_AGENT, config.HOST_WAIT_MAX, config.THROTTLE_BY) == ("job", None, 120, None)


def test_the_frontiers_defaults_change_none_of_scrapys():
    assert not defaults(links=False).keys() & SCRAPY_DEFAULTS.keys()
    assert ("HOST_WAIT_MAX" in defaults(links=False), defaults(links=True)["DEPTH_LIMIT"]) == (True, 3)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DOWNLOAD_DELAY", "nan"),
        ("DOWNLOAD_DELAY", "inf"),
        ("RETRY_TIMES", "1.5"),
        ("ROBOTSTXT_OBEY", "yes"),
        ("RETRY_HTTP_CODES", "5xx"),
        ("THROTTLE_BY", "ip"),
        ("DOWNLOAD_SLOTS", {"a.test": {"delay": -1}}),
        ("DOWNLOAD_SLOTS", {"a.test": 1}),
        ("KAFKA_PARAMS", "sasl.password=hunter2"),
    ],
)
def test_a_wrong_value_is_named_and_no_secret_shown(name, value):
    with pytest.raises(InputError, match=f"^setting {name} must be") as caught:
        config_of(Settings({name: value}))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("download_delay", "DOWNLOAD_DELAY"),
        ("JOBDRI", "JOBDIR"),
        ("JOB_DIR", "JOBDIR"),
        ("ROBOTS_OBEY", "ROBOTSTXT_OBEY"),
        ("ROBOTS_TXT_OBEY", "ROBOTSTXT_OBEY"),
        ("CONCURRENT_REQUEST", "CONCURRENT_REQUESTS"),
        ("LOG_LEVL", "LOG_LEVEL"),
    ],
)
def test_a_near_miss_gets_the_name_that_was_meant(name, meant):
    assert list(warnings.unknown(Settings({name: 1}, "cmdline"))) == [
        f"unknown setting {name!r}; did you mean {meant}?"
    ]


def test_the_settings_of_plugins_in_a_module_are_no_near_misses():
    names = "SENTRY_ENABLED MONGO_PORT MY_DOWNLOAD_DELAY USER_AGENT_LIST PLAYWRIGHT_BROWSER_TYPE SPIDERMON_ENABLED"
    assert list(warnings.unknown(Settings(dict.fromkeys([*names.split(), "DEPTH_LIMT"], 1)))) == [
        "unknown setting 'DEPTH_LIMT'; did you mean DEPTH_LIMIT?"
    ]
