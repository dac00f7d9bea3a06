"""PyTACO and MLIR-PyTACO on TEAL. `teal_xdsl.pytaco` gathers the public names."""
