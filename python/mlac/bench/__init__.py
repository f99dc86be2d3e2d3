"""`python -m mlac.bench` times mlac beside its peers. See docs/benchmark.md."""
