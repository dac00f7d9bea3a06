"""Tensors and kernels in Python: packing operands, choosing machine code for them, and calling it."""
