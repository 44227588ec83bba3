"""Scrapy's downloader and download handler, for requests that the frontier has leased."""
