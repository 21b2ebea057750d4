"""The door: edges, matrices, constraints and features are checked here, once."""
