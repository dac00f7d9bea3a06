"""Decides how a program runs on sharded operands: which index to split, and what must move for that."""
