"""The parts that plug into Scrapy."""
