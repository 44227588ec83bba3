"""A response's text: its main content, as plain text or Markdown."""
