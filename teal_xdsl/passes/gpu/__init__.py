"""The passes that only a GPU needs: loops onto threads, tiles in shared memory, and kernels."""
