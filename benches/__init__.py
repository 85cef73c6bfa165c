"""Benchmarks, with the peers in the same run: ``python -m benches --help``."""
