"""What a plug-in may rely on, beside xDSL and the ops of `teal_xdsl.dialects`."""

from teal_xdsl.core.intrinsic import Intrinsic
from teal_xdsl.dialects.types import dtype_of, tensor_type_of
from teal_xdsl.ir.analysis import erase_unused
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.rewriting import apply_patterns

__all__ = ["Builder", "Intrinsic", "apply_patterns", "dtype_of", "erase_unused", "tensor_type_of"]
