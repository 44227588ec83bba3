"""The PostgreSQL docs again, over TLS and compressed with gzip."""

import trustme

from tests.benchmark import sites
from tests.benchmark.bench import require
from tests.benchmark.crawlers import EMBEDDED, STOCK_SCRAPY, go_crawler, stock_scrapy
from tests.benchmark.figures import Figures
from tests.benchmark.race import Race, ratio, score_table

PACKAGES = sites.PACKAGES


def run(bench):
    authority, trusted, certificate = trustme.CA(), bench.scratch / "authority.pem", bench.scratch / "server.pem"
    authority.cert_pem.write_to_path(trusted)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    options = {"certificate": certificate, "gzip": True}

    race = Race(bench, env={"SSL_CERT_FILE": trusted}, **options)
    with sites.documentation(bench, sites.POSTGRESQL, **options) as site:
        # Ours goes last, so that it is our crawl that the log holds afterwards.
        scores = race.run(dict.fromkeys([stock_scrapy(bench), *go_crawler(bench), EMBEDDED], site), rounds=5)
        sent = sum(hit.sent for hit in site.server.log if hit.path in site.pages)
    on_disk = sum((sites.DOCS[sites.POSTGRESQL] / path[1:]).stat().st_size for path in site.pages)
    require(sent < 0.75 * on_disk, "the pages were not compressed")

    blocks = [score_table(f"{sites.POSTGRESQL}, TLS and gzip", dict(reversed(scores.items())))]
    if lead := ratio(scores, EMBEDDED.name, STOCK_SCRAPY):
        blocks.append(f"That is {lead:.1f}× stock Scrapy. nginx sent {sent / on_disk:.0%} of the pages' bytes.")
    return Figures(blocks)
