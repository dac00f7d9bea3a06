"""The linalg dialect: xDSL's, plus the products `dot`, `matvec`, `vecmat` and `batch_matmul`."""

from abc import ABC
from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects import linalg
from xdsl.dialects.builtin import ArrayAttr
from xdsl.dialects.linalg.abstract_ops import NamedOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import MatmulOp
from xdsl.ir import Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import irdl_op_definition

from teal_xdsl.dialects.amend import amend


class _Product(NamedOperation, ABC):
    PRINT_ATTRS_IN_FRONT: ClassVar[bool] = True
    SUBSCRIPTS: ClassVar[tuple[str, str, str]]
    """Of the two factors and the result. The index k is summed."""

    @classmethod
    def get_hidden_region(cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> Region:
        return MatmulOp.get_hidden_region(inputs, outputs)

    def get_default_indexing_maps(self) -> Sequence[AffineMap]:
        loops = self.SUBSCRIPTS[-1] + "k"
        return [
            AffineMap(len(loops), 0, tuple(AffineExpr.dimension(loops.index(index)) for index in subscripts))
            for subscripts in self.SUBSCRIPTS
        ]

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return ArrayAttr(
            [*[IteratorTypeAttr.parallel()] * len(self.SUBSCRIPTS[-1]), IteratorTypeAttr.reduction()]
        )


@irdl_op_definition
class DotOp(_Product):
    name = "linalg.dot"
    SUBSCRIPTS: ClassVar = "k", "k", ""


@irdl_op_definition
class MatvecOp(_Product):
    name = "linalg.matvec"
    SUBSCRIPTS: ClassVar = "ik", "k", "i"


@irdl_op_definition
class VecmatOp(_Product):
    name = "linalg.vecmat"
    SUBSCRIPTS: ClassVar = "k", "kj", "j"


@irdl_op_definition
class BatchMatmulOp(_Product):
    name = "linalg.batch_matmul"
    SUBSCRIPTS: ClassVar = "bik", "bkj", "bij"


Linalg = amend(linalg.Linalg, DotOp, MatvecOp, VecmatOp, BatchMatmulOp)
