"""A polite, distributed web crawler and link checker."""

__version__ = "0.1.0"
