"""The parts of the report. Each has `run(track, options)`, which yields tables."""
