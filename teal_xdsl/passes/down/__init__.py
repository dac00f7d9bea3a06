"""From plain MLIR down to the llvm dialect."""
