"""Stage 3, which coordinates: walking sparse operands, and building sparse results."""
