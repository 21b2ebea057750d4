"""What is built from many fits: comparison, tracking over time, and stability."""
