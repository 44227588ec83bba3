"""One module for each form that a report takes. Each has a `write(report, out)` that streams."""
