"""`--workers`: child processes fetch and read the pages, and their parent keeps the frontier and the outputs."""
