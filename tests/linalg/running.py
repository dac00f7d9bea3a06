"""Runs IR as `teal run` does, in the working directory."""

from pathlib import Path

import numpy as np

from teal_xdsl.cli.teal import main


def status_of(text, **operands):
    """The operands come in the order of the function's arguments."""
    Path("k.mlir").write_text(text)
    for number, array in enumerate(operands.values()):
        np.save(f"{number}.npy", array)
    return main(["run", "k.mlir", *(f"arg{n}={n}.npy" for n in range(len(operands))), "-o", "out.npy"])


def run_ir(text, **operands):
    assert status_of(text, **operands) == 0
    return np.load("out.npy")
