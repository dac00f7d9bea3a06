"""Stage 4, where: memory for each tensor, and the conventions by which functions pass it."""
