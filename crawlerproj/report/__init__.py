"""Records in, findings out. `builder` joins them on disk, and `formats` writes the result."""
