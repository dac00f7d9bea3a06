"""A program with its operands and the answer that it must give."""

from dataclasses import dataclass, field

import numpy as np

import teal_xdsl as teal
from teal_xdsl.core.formats import parse_format
from tests.property.tensors import assert_well_formed


@dataclass(frozen=True)
class Case:
    source: str
    operands: dict
    results: dict = field(repr=False)
    declarations: dict = field(repr=False)

    def __repr__(self):
        operands = (f"{name} = {_spell_operand(operand)}" for name, operand in self.operands.items())
        return "\n".join(["", self.source, *operands])

    def check(self, found):
        found = found if isinstance(found, tuple) else (found,)
        for (name, expected), result in zip(self.results.items(), found, strict=True):
            declared = self.declarations.get(name, {})
            if isinstance(result, teal.Tensor):
                assert_well_formed(result)
            if "fill" in declared and isinstance(result, teal.Tensor) and name not in self.operands:
                assert result.fill == declared["fill"]
            if (
                "format" in declared
                and not (format := parse_format(declared["format"], result.ndim)).is_dense
            ):
                assert result.format == str(format)
            dense = np.asarray(result)
            assert (dense.dtype, dense.shape) == (expected.dtype, expected.data.shape), name
            assert expected.admits(dense).all(), f"{name}: expected\n{expected.data}\nbut found\n{dense}"


def _spell_operand(operand):
    data = np.asarray(operand)
    entries = data.tolist() if 0 < data.size <= 100 else f"<shape {data.shape}>"
    array = f"np.array({entries}, '{data.dtype}')"
    is_tensor = isinstance(operand, teal.Tensor)
    return f"teal.tensor({array}, '{operand.format}', fill={operand.fill})" if is_tensor else array
