"""From a call's arguments to packed operands, and the shortcuts for calls that repeat."""
