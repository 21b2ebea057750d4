"""Benchmarks beside the peers. Each is a module to run: ``python -m benchmarks.NAME``."""
