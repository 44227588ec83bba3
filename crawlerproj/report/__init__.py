"""Records in, findings out. `building` joins them on disk, and `formats` writes the result."""
