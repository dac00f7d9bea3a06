"""`einsum`, in NumPy's notation."""
