"""The commands `teal`, `tealc` and `teal-opt`."""
