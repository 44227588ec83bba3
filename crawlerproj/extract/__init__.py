"""Bytes to links: what a response holds, read as a browser reads it. No I/O."""
