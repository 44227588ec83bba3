"""The benchmark, which scripts/benchmark runs. docs/benchmark.md has the method."""
