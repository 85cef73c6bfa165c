"""Each publication's algorithm in plain Python: the tests' oracle and the benchmarks' baseline."""
