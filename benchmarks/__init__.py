"""TEAL against SciPy, NumPy, MKL and GraphBLAS. Run `python -m benchmarks --help`."""
