"""Unstored entries annihilate even inf and NaN; any other 0 * inf may be 0 only with a sparse operand."""

import numpy as np
import pytest
from hypothesis import note

import teal_xdsl as teal
from teal_xdsl.core.formats import parse_format
from tests.property.budget import examples
from tests.property.tensors import chance, draw_format

# Each factor is an access. No entry is negative, so the order of a sum cannot turn an infinity into NaN.
PRODUCTS = [
    "ij,j->i",
    "ij,i->j",
    "ij,ij->ij",
    "ij,j,i->i",
    "ik,kj->ij",
    "ij,ik,jk->ij",
    "ik,kj,j->i",
    "ij,i->",
]


def draw_factor(random, shape, is_sparse):
    """The operand, its entries, and which of them it does not store."""
    generator = np.random.default_rng(random.randrange(2**16))
    data = generator.choice([0, 1, 2, np.inf, np.nan], shape, p=[0.5, 0.2, 0.2, 0.06, 0.04])
    if not is_sparse:
        return data, data, np.zeros(shape, bool)
    tensor, is_unstored = teal.tensor(data, draw_format(random, len(shape))), np.ones(shape, bool)
    is_unstored[tuple(tensor.to_coo()[0])] = False
    return tensor, data, is_unstored


@examples(10)
def test_an_unstored_factor_annihilates_inf_and_nan(random):
    inputs, target = random.choice(PRODUCTS).split("->")
    extents = {index: random.choice([3, 2, 5, 19]) for index in "ijk"}
    grid = np.indices([extents[index] if index in inputs else 1 for index in "ijk"])
    operands, accesses, entries, unstored = {}, [], [], []
    for name, indices in zip("ABC", inputs.split(","), strict=False):
        shape = [extents[index] for index in indices]
        operands[name], data, is_unstored = draw_factor(random, shape, not chance(random, 45))
        places = tuple(grid["ijk".index(index)] for index in indices)
        accesses.append(f"{name}({','.join(indices)})")
        entries.append(data[places])
        unstored.append(is_unstored[places])
    source = f"y({','.join(target)}) = {' * '.join(accesses)}".replace("()", "")
    note(f"{source}\n{operands}")

    def total(is_zero):
        with np.errstate(invalid="ignore"):
            return np.einsum(f"ijk->{target}", np.where(np.any(is_zero, axis=0), 0, np.prod(entries, axis=0)))

    required, allowed = total(unstored), total(np.equal(entries, 0))
    found = np.asarray(teal.evaluate(source, **operands))
    tensors = [each for each in operands.values() if isinstance(each, teal.Tensor)]
    has_sparse_operand = any(not parse_format(each.format, each.ndim).is_dense for each in tensors)
    is_right = (found == required) | (np.isnan(found) & np.isnan(required))
    assert (is_right | (has_sparse_operand & (found == allowed))).all(), f"{required}\n{found}"


@pytest.mark.parametrize("format", ["csr", "dcsc", "coo"])
def test_an_unstored_numerator_or_infinity_decides_its_operator(format):
    others = np.tile([0, np.inf, -np.inf, np.nan, 2], (2, 1))
    is_stored = np.array([[False] * 5, [True] * 5])
    quotient, total = teal.evaluate(
        "Q(i,j) = Z(i,j) / X(i,j); S(i,j) = W(i,j) + X(i,j); return Q, S",
        Z=teal.tensor(np.where(is_stored, 1.0, 0), format),
        W=teal.tensor(np.where(is_stored, 1.0, np.inf), format, fill=np.inf),
        X=others,
    )
    np.testing.assert_array_equal(np.asarray(quotient), [[0] * 5, [np.inf, 0, 0, np.nan, 0.5]])
    np.testing.assert_array_equal(np.asarray(total), [[np.inf] * 5, 1 + others[1]])
