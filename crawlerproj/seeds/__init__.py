"""Where a crawl's start URLs come from: lists as people save them, and Kafka."""
