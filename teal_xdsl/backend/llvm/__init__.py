"""From the llvm dialect to an object file, in this process or through upstream's tools."""
