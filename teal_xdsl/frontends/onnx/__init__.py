"""ONNX models: each node is a few array operations, and the whole graph one program."""

from importlib.util import find_spec

from teal_xdsl.errors import TealError

if not find_spec("onnx"):
    raise TealError("a model needs the package onnx; install TEAL with its extra: pip install '.[onnx]'")
