"""Reading and writing tensors."""

from teal_xdsl.io.files import read, write

__all__ = ["read", "write"]
