"""Runs IR as `teal run` does, in the working directory."""

from pathlib import Path

import numpy as np

from teal_xdsl.cli.teal import main


def status_of(text, **operands):
    """Without a signature to name them, the operands come in the order of the function's arguments."""
    Path("k.mlir").write_text(text)
    names = list(operands) if "teal.signature" in text else [f"arg{n}" for n in range(len(operands))]
    for name, array in zip(names, operands.values(), strict=True):
        np.save(f"{name}.npy", array)
    return main(["run", "k.mlir", *(f"{name}={name}.npy" for name in names), "-o", "out.npy"])


def run_ir(text, **operands):
    assert status_of(text, **operands) == 0
    return np.load("out.npy")
