"""From fitted factors to partitions, covers, edge communities and roles."""
