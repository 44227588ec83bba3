"""One process's share of a crawl: leases in, records out, acknowledgements back."""
