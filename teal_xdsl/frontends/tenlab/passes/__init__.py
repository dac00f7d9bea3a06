"""From the tenlab dialect to plain MLIR and functions in the teal dialect."""
