"""Stage 6: what is left of TEAL's dialects becomes upstream's loops, branches and allocations."""
