"""From the llvm dialect to machine code, and into this process."""
