"""Every op is documented with an example that parses, and every op and pass has a FileCheck test."""

import inspect
import re
from pathlib import Path

import pytest

from teal_xdsl.dialects.encoding import EncodingAttr
from teal_xdsl.dialects.loop import Loop
from teal_xdsl.dialects.sparse_tensor import SparseTensor
from teal_xdsl.dialects.teal import Teal
from teal_xdsl.driver.registry import PASSES
from teal_xdsl.frontends.tenlab import registration
from teal_xdsl.ir.text import parse_module, print_module

registration.register()
FILECHECK = Path(__file__).parents[1] / "filecheck"
OPS = {op.name: op for dialect in (Teal, Loop, SparseTensor) for op in dialect.operations}

CSR = """#csr = #sparse_tensor.encoding<{
  map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32
}>"""
VALUES = {
    "index": "c0 i j n next length part parts workers chunks",
    "f64": "a b p zero",
    "i128": "wide",
    "ui64": "worst",
    "i1": "stored inside agree",
    "tensor<?xf64>": "x",
    "tensor<?x?xf64, #csr>": "A",
    "memref<?xf64>": "array partial values",
    "memref<?xi32>": "positions coordinates",
    "!sparse_tensor.position": "row entry",
    "!sparse_tensor.space": "first second",
}
TYPES = {name: type for type, names in VALUES.items() for name in names.split()} | {"columns": "index"}
OTHER_TYPES = {"loop.for": {"row": "!sparse_tensor.space"}}
IN_ASSEMBLY = "%C = sparse_tensor.build add %entries[%n, %n] unsorted 0 : tensor<?x?xf64, #csr> {\n@\n}"
SURROUNDINGS = {
    "teal.present": "%a = teal.access %x[%i] : f64\n@",
    "teal.yield": '%y = teal.compute "y" () : f64 {\n@\n}',
    "teal.next": '%y = teal.while ["y", "now"] %stored (%now = %x) [%n] : (tensor<?xf64>) {\n@\n}',
    "sparse_tensor.append": IN_ASSEMBLY,
    "sparse_tensor.workspace": IN_ASSEMBLY,
}


def example_of(documented):
    """The last paragraph of the docstring."""
    return inspect.cleandoc(documented.__doc__ or "").rpartition("\n\n")[2]


def in_function(name, example):
    """A function whose arguments are the values that the example uses and does not define."""
    body = SURROUNDINGS.get(name, "@").replace("@", example)
    defined = re.findall(r"%(\w+)(?:\[\])? = ", body) + re.findall(r'" %(\w+) <', body)
    types = TYPES | OTHER_TYPES.get(name, {})
    arguments = ", ".join(f"%{value}: {type}" for value, type in types.items() if value not in defined)
    return f"{CSR}\nfunc.func @example({arguments}) {{\n{body}\nfunc.return\n}}"


@pytest.mark.parametrize("name", OPS)
def test_an_op_has_an_example_that_verifies_and_parses_back(name):
    example = example_of(OPS[name])
    assert re.match(rf"(%\w+ = )?{re.escape(name)} ", example), "the docstring must end in an example"
    module = parse_module(in_function(name, example))
    assert parse_module(print_module(module)).is_structurally_equivalent(module)


def test_the_example_of_an_encoding_is_csc():
    module = parse_module(f"func.func private @f(tensor<?x?xf64, {example_of(EncodingAttr)}>)")
    assert "tensor<?x?xf64, #csc>" in print_module(module)


@pytest.mark.parametrize("name", OPS)
def test_an_op_is_in_the_round_trip_of_its_dialect(name):
    text = (FILECHECK / "dialects" / f"{name.partition('.')[0]}.mlir").read_text()
    assert re.search(rf"CHECK: (%\w+ = )?{re.escape(name)} ", text)


@pytest.mark.parametrize("name", PASSES)
def test_a_pass_has_a_filecheck_file_that_runs_it(name):
    texts = [path.read_text() for path in FILECHECK.rglob(f"{name}.*")]
    assert any(re.search(rf"RUN: .*teal-opt .*{name}\b", text) for text in texts), f"expected {name}.mlir"
