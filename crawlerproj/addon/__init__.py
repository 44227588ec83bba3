"""The add-on that puts a spider on the frontier. Whatever a user sets wins over its defaults."""

import logging
from importlib.util import find_spec

import scrapy
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawlerproj.addon.links import wire_links
from crawlerproj.addon.plain import NAME_SERVERS, wire_plain
from crawlerproj.addon.tables import change_base_table, print_items
from crawlerproj.config import defaults, is_set, warnings
from crawlerproj.config.values import SCRAPY_DEFAULTS
from crawlerproj.errors import InputError
from crawlerproj.extensions.logformatter import hide_secrets
from crawlerproj.extensions.setting_warnings import SettingWarnings
from crawlerproj.text import PrintableRecord
from crawlerproj.worker.component import Component

logger = logging.getLogger(__name__)

#: As in pyproject.toml, which neither an egg nor `pip install -U scrapy` heeds. Under 2.20, feeds stay empty unnoticed.
SCRAPY_VERSION = "2.19"
#: Of the defaults of `links`, these are about manners, and change no spider's items.
_POLITE = ("AUTOTHROTTLE_", "CONCURRENT_REQUESTS", "DOWNLOAD_DELAY", "LOG_", "ROBOTSTXT_", "USER_AGENT")
_CONSOLES = ("TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED")


class Addon(Component):
    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        warnings.watch(settings)

    def update_settings(self, settings: BaseSettings) -> None:
        spider = self.crawler.spider
        # `shell` has no spider yet, and `fetch` and `parse` replace its `start`. They must not take part in a crawl.
        if spider is None or type(spider).start.__module__.startswith("scrapy.commands."):
            _keep_off_the_frontier(settings)
            SettingWarnings(self.crawler, warnings.off_the_frontier)
        elif not scrapy.__version__.startswith(f"{SCRAPY_VERSION}."):
            advice = f"pip install 'scrapy=={SCRAPY_VERSION}.*'"
            raise InputError(f"crawlerproj does not work with Scrapy {scrapy.__version__}: {advice}")
        elif self.worker.arguments:
            wire_links(settings, spider)
            SettingWarnings(self.crawler, warnings.without_effect)
            logging.setLogRecordFactory(PrintableRecord)
        else:
            self.update_plain_settings(settings)
            wire_plain(settings, spider, shows_progress=isinstance(self, ProjectAddon))
            SettingWarnings(self.crawler, warnings.without_effect_if_plain)
        logging.getLogger("scrapy.crawler").addFilter(hide_secrets)

    def update_plain_settings(self, settings: BaseSettings) -> None:
        """A plain spider keeps its project's settings and Scrapy's defaults."""


class ProjectAddon(Addon):
    """For this project's own settings. Its plain spiders are as polite and as quiet as `links`."""

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        super().update_pre_crawler_settings(settings)
        if find_spec("uvloop") and settings.getpriority("TWISTED_REACTOR") == 0:
            settings.set("ASYNCIO_EVENT_LOOP", "uvloop.Loop", "addon")
        quieten_log(settings)
        # These two would weaken Scrapy's own components.
        kept = ("DOWNLOAD_FAIL_ON_DATALOSS", "DOWNLOADER_STATS")
        settings.setdict({name: value for name, value in defaults(links=True).items() if name not in kept}, "addon")

    def update_plain_settings(self, settings: BaseSettings) -> None:
        for name in defaults(links=True).keys() & SCRAPY_DEFAULTS.keys():
            if not name.startswith(_POLITE + _CONSOLES):
                settings.set(name, SCRAPY_DEFAULTS[name], "addon")
        print_items(settings)


def _keep_off_the_frontier(settings: BaseSettings) -> None:
    change_base_table(settings, "EXTENSIONS", NAME_SERVERS)
    if settings.getpriority("JOBDIR") == SETTINGS_PRIORITIES["cmdline"]:
        logger.warning("setting JOBDIR has no effect: this command takes no part in a crawl")
    for name in ("JOBDIR", "SCHEDULER", "DUPEFILTER_CLASS"):
        settings.set(name, SCRAPY_DEFAULTS[name], "cmdline")


def quieten_log(settings: BaseSettings) -> None:
    if settings["LOG_FILE"]:
        settings.set("LOG_LEVEL", "INFO", "addon")
    elif not is_set(settings, "LOG_LEVEL"):
        settings.setdict({"LOG_LEVEL": "WARNING", "LOG_FORMAT": "%(levelname)s: %(message)s"}, "addon")
