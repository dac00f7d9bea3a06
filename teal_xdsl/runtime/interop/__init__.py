"""Other libraries' tensors, in and out."""
