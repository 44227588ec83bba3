"""The GPS position of a photograph, and its thumbnail."""
