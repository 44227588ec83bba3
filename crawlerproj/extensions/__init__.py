"""Scrapy's extensions: feeds, sinks, the throttle and progress."""
