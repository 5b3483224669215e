"""Benchmarks of ursusbridge against its peers. `make bench` runs them; docs/performance.md has the method."""
