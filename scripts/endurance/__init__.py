"""What scripts/soak runs: loads that strain memory, and their limits."""
