from shop.stock import *  # noqa: F403

ADDONS = {"crawlerproj.addon.Addon": 0}
