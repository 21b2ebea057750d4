"""The two solvers, and the stopping rule that they share."""
