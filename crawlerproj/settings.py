"""The project's Scrapy settings. The add-on brings all the defaults."""

BOT_NAME = "crawlerproj"
SPIDER_MODULES = ["crawlerproj.spiders"]
COMMANDS_MODULE = "crawlerproj.commands"
ADDONS = {"crawlerproj.addon.ProjectAddon": 0}
