"""Calls on a GPU, and tensors that lie on one."""
