"""Measuring: whether two versions of a kernel agree, which is faster, and the search for the fastest."""
