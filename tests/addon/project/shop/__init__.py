"""A Scrapy project that knows nothing of crawlerproj, but for one line of settings."""
