"""Where a solver begins, and the choice of k."""
