"""Stage 2, in what order: steps and threads, on loops over plain ranges."""
