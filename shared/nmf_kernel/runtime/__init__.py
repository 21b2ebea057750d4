"""What every stage runs on: compilation, threads and their products, memory limits and progress."""
