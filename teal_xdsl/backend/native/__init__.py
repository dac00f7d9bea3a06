"""Machine code that is no user's program: the thread pool, Python's entry, and checks of input."""
