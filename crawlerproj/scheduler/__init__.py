"""Scrapy's scheduler and dupefilter, on the frontier."""
