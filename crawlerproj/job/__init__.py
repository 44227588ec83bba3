"""What a crawl covers, the settings that its workers share, and joining it."""
