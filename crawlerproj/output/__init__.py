"""Where records go: feed files, Kafka, and Elasticsearch or OpenSearch."""
