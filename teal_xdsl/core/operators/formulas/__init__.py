"""TEAL's own elementary functions, from arithmetic, fused multiply-adds and operations on bits alone.

Each serves f32 and f64, on scalars and vectors, and so gives the same bits on every target and in every lane.
"""
