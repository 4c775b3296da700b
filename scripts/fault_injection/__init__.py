"""What scripts/chaos runs: a load under random faults, and its audit."""
