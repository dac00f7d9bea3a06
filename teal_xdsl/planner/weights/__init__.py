"""Rewrites for a program some of whose operands, its weights, are the same at every call."""
