"""Deployment profiles. `SCRAPY_PROJECT=NAME` selects one."""
