"""Affine expressions that multiply or divide by symbols, as in `(d0)[s0] -> (d0 floordiv s0)`."""

from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr
from xdsl.parser.affine_parser import AffineParser
from xdsl.utils.mlir_lexer import MLIRToken

_KINDS = {kind.get_token(): kind for kind in AffineBinaryOpKind}


class SemiAffineParser(AffineParser):
    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        try:
            return super()._create_binop_expr(lhs, rhs, binop)
        except NotImplementedError:
            if rhs.used_dims() and (binop.text != "*" or lhs.used_dims()):
                self.raise_error(f"expected constants or symbols on one side of {binop.text}", binop.span)
            return AffineBinaryOpExpr(_KINDS[binop.text], lhs, rhs)
