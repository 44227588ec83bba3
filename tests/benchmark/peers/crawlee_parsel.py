"""Crawlee's ParselCrawler with its queue in memory, which records each page's title and links.

python crawlee_parsel.py URL FILE CONCURRENCY
"""

import asyncio
import json
import sys
from pathlib import Path
from urllib.parse import urljoin

from crawlee import ConcurrencySettings
from crawlee._utils.public_suffix import PUBLIC_SUFFIX_LIST_SNAPSHOT, PublicSuffixList
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient

# Crawlee has no setting that keeps it from downloading the public suffix list. Its version is pinned for this line.
PublicSuffixList._download_list = staticmethod(lambda: PUBLIC_SUFFIX_LIST_SNAPSHOT.read_text(encoding="utf-8"))


async def crawl(url, output, concurrency):
    fixed = ConcurrencySettings(concurrency, concurrency, desired_concurrency=concurrency)
    crawler = ParselCrawler(storage_client=MemoryStorageClient(), concurrency_settings=fixed, max_request_retries=0)

    @crawler.router.default_handler
    async def record(context):
        page = context.request.url
        title = context.selector.css("title::text").get()
        links = [urljoin(page, href) for href in context.selector.css("a::attr(href)").getall()]
        line = {"url": page, "status": context.http_response.status_code, "title": title, "links": links}
        print(json.dumps(line), file=output)
        await context.enqueue_links(strategy="same-origin")

    await crawler.run([url])


if __name__ == "__main__":
    with Path(sys.argv[2]).open("w") as file:
        asyncio.run(crawl(sys.argv[1], file, int(sys.argv[3])))
