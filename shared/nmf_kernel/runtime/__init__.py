"""What every stage runs on: compilation, threads, memory limits and progress."""
