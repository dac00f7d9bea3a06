"""Stage 1, what to compute: passes on whole statements, down to a nest for each."""
