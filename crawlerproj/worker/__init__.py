"""One process's share of a crawl, apart from Scrapy: leases in, records out, acknowledgements back."""
