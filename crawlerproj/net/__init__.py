"""Names, connections and HTTP/1.1 on asyncio. Nothing here knows of Scrapy."""
