"""The passes that turn sparse tensors into positions, loops and arrays."""
