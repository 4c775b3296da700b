"""The parts of the report. Each has a `run` that measures, and adds its tables."""
