"""The solver on sparse rows, whose sweeps cost the same whatever k is."""
