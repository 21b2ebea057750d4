"""The papers' experiments, run again on our implementations of their models."""
