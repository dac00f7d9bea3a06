"""Compile ONNX models. Needs the extra `onnx`."""

from teal_xdsl.frontends.onnx.backend import Backend
from teal_xdsl.frontends.onnx.model import Model, load

__all__ = ["Backend", "Model", "load"]
