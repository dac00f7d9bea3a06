"""Stage 5, with which instructions: arithmetic, vectors, unrolling and prefetching."""
