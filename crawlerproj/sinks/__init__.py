"""Where records go beside the feeds: Kafka, and Elasticsearch or OpenSearch. Each keeps the contract in outputs.py."""

from crawlerproj.sinks.registry import kafka_params, sinks_from_settings, start_timeout

__all__ = ["kafka_params", "sinks_from_settings", "start_timeout"]
