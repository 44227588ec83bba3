"""Real servers on loopback, and the real command line, for tests and the benchmark."""
