"""Stage 7: upstream's dialects become the llvm dialect."""
