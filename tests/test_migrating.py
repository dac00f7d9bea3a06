"""The columns of the manual's table of jobs give the same answers."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import teal_xdsl as teal
import teal_xdsl.pytaco as pt

PAGE = (Path(__file__).parent.parent / "docs/migrating.md").read_text(encoding="utf-8")
TABLE = PAGE.split("## The same jobs")[1].split("\n\n")[1]
ROWS = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in TABLE.splitlines()[2:]]
A, B = (sp.random_array((9, 9), density=0.4, format="csr", rng=seed) for seed in (0, 1))
OPERANDS = {"A": A, "B": B, "x": np.arange(9.0), "U": np.arange(18.0).reshape(9, 2)}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_the_columns_agree(row):
    _, with_scipy, with_einsum, with_pytaco, program = row
    expected = eval(with_scipy, OPERANDS | {"sp": sp})
    expected = expected.toarray() if sp.issparse(expected) else expected
    results = [
        teal.evaluate(program, **{name: OPERANDS[name] for name in re.findall(r"\b[ABxU]\b", program)})
    ]
    if with_einsum:
        results.append(eval(f"einsum({with_einsum})", OPERANDS | {"einsum": teal.einsum}))
    if with_pytaco:
        names = {name: pt.as_tensor(value) for name, value in OPERANDS.items()}
        names |= dict(zip("ijk", pt.get_index_vars(3), strict=True))
        names[with_pytaco[0]] = target = pt.tensor(np.shape(expected), dtype=pt.float64)
        exec(with_pytaco, names)
        results.append(target.to_array())
    for result in results:
        np.testing.assert_allclose(np.asarray(result), expected, strict=True)
