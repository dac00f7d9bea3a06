"""The back end that hands textual MLIR to upstream's `mlir-opt`, `mlir-translate`, `opt` and `llc`."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache

from xdsl.dialects.builtin import ModuleOp

from teal_xdsl.backend.llvm.machine import OPTIMIZATION_LEVEL
from teal_xdsl.core.target import Target
from teal_xdsl.errors import TealError
from teal_xdsl.ir.text import print_module

VERSION = 22
_TOOLS = ("mlir-opt", "mlir-translate", "opt", "llc")
_USUAL_FOLDERS = (
    f"/usr/lib/llvm-{VERSION}/bin",
    f"/usr/lib64/llvm{VERSION}/bin",
    "/usr/local/opt/llvm/bin",
    "/opt/homebrew/opt/llvm/bin",
)
_ADVICE = f"""Install MLIR and LLVM {VERSION}, with one of
    apt install mlir-{VERSION}-tools llvm-{VERSION}
    conda install -c conda-forge mlir={VERSION} llvm-tools={VERSION}
and set TEAL_MLIR_BIN to their folder if it is not on PATH. The embedded back end needs neither."""
_NO_LOOP_TRANSFORMS = (
    "-vectorize-loops=false",
    "-interleave-loops=false",
    "-vectorize-slp=false",
    "-disable-loop-unrolling",
)


@cache
def _version(path: str) -> int | None:
    try:
        output = subprocess.run([path, "--version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return None
    found = re.search(rb"LLVM version (\d+)", output)
    return int(found[1]) if found else None


def _candidates(tool: str) -> Iterator[str]:
    for folders in (os.environ.get("TEAL_MLIR_BIN"), os.environ.get("PATH"), *_USUAL_FOLDERS):
        for name in (f"{tool}-{VERSION}", tool):
            if folders and (path := shutil.which(name, path=folders)):
                yield path


def find_tool(tool: str) -> str:
    """The path of the first `tool` of the right version."""
    problem = "it was not found"
    for path in _candidates(tool):
        if _version(path) == VERSION:
            return path
        problem = f"{path} is version {_version(path) or 'unknown'}"
    raise TealError(f"the mlir back end needs {tool} {VERSION}, but {problem}. {_ADVICE}")


def is_installed() -> bool:
    try:
        return all(map(find_tool, _TOOLS))
    except TealError:
        return False


def _run(tool: str, source: bytes, *options: str) -> bytes:
    process = subprocess.run([find_tool(tool), *options, "-o", "-"], input=source, capture_output=True)
    if process.returncode != 0:
        raise TealError(f"{tool} failed: {process.stderr.decode(errors='replace').strip()}")
    return process.stdout


def _compile(module: ModuleOp, target: Target, file_type: str) -> bytes:
    machine = f"-O{OPTIMIZATION_LEVEL}", f"-mtriple={target.triple}", f"-mcpu={target.cpu}"
    machine += (f"-mattr={target.llvm_features}", "-relocation-model=pic")
    code = _run("mlir-opt", print_module(module).encode(), "--reconcile-unrealized-casts")
    code = _run("mlir-translate", code, "--mlir-to-llvmir")
    code = _run("opt", code, *machine, *_NO_LOOP_TRANSFORMS, "-f")
    return _run("llc", code, *machine, f"-filetype={file_type}")


def make_object(module: ModuleOp, target: Target) -> bytes:
    """A position-independent object file, from a module of the llvm dialect."""
    return _compile(module, target, "obj")


def make_assembly(module: ModuleOp, target: Target) -> str:
    return _compile(module, target, "asm").decode()
