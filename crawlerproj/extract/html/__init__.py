"""An HTML page as the fields of its record."""
