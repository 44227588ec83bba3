"""Changing the settings that name Scrapy's components."""

from collections.abc import Collection
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlerproj.errors import InputError

OURS = "crawlerproj"
FEED_STORAGES = {
    **dict.fromkeys(("", "file"), f"{OURS}.extensions.feed_storages.FileStorage"),
    "stdout": f"{OURS}.extensions.feed_storages.StdoutStorage",
}


def change_base_table(settings: BaseSettings, name: str, added: dict[str, Any], removed: Collection[str] = ()) -> None:
    """Remove by the last word of a key. In the base table, since one given with -s replaces the whole of the user's."""
    table = settings[f"{name}_BASE"]
    for key in [key for key in table if str(key).rpartition(".")[2] in removed]:
        del table[key]
    table.update(added, "addon")


def print_items(settings: BaseSettings) -> None:
    """Send items to stdout, unless they have a feed."""
    if not (settings.getdict("FEEDS") or settings["FEED_URI"]):
        settings.set("FEEDS", {"stdout:": {"format": "jsonlines"}}, settings.getpriority("FEEDS") or "addon")


def extends(settings: BaseSettings, name: str, ours: str) -> bool:
    """Tell whether a setting names one of our classes or a subclass of it."""
    try:
        # Not issubclass(), for which anything with a scheduler's methods is a subclass of every scheduler.
        return load_object(ours) in load_object(settings[name]).__mro__
    except (AttributeError, ImportError, NameError, TypeError, ValueError) as error:
        raise InputError(f"setting {name} names no class: {error}") from None
