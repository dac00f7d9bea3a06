"""Tools for building, analysing and rewriting IR that the passes share."""
