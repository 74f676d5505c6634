"""Benchmarks. Each module is one command; docs/benchmarks.md has the results."""
