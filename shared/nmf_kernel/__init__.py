"""Community detection by non-negative matrix factorisation, on adjacency matrices."""
