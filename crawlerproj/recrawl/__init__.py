"""An earlier crawl's records: fetching only what has changed since, and saying what that is."""
