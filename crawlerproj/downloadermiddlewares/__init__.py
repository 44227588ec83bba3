"""The downloader middlewares, in place of Scrapy's own."""
