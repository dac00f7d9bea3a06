"""Reading and writing MLIR text, and the errors for text that is wrong or cannot be lowered."""

import pytest
from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir.affine import AffineExpr, AffineMap

from teal_xdsl.dialects import affine
from teal_xdsl.errors import TealError
from teal_xdsl.ir.text import parse_module, print_module
from tests.backend.harness import check_text, function, lower

LOAD = function("%a: memref<?xf64>, %i: index, %n: index", "%x = affine.load %a[{}] : memref<?xf64>")


def parse_load(subscript):
    module = parse_module(LOAD.replace("{}", subscript))
    return module, next(op for op in module.walk() if isinstance(op, affine.LoadOp))


def test_a_subscript_is_a_dimension_unless_marked_as_a_symbol():
    _, load = parse_load("symbol(%n) + %i * 2")
    assert str(load.map.data) == "(d0)[s0] -> ((s0 + (d0 * 2)))"
    assert [index.name_hint for index in load.indices] == ["i", "n"]


def test_a_symbol_prints_as_its_own_operand():
    module, load = parse_load("%i + %n")
    load.map = AffineMapAttr(AffineMap(1, 1, (AffineExpr.dimension(0) + AffineExpr.symbol(0),)))
    assert "%a[%i + symbol(%n)]" in print_module(module)


def test_locations_and_attributes_reach_the_llvm_dialect():
    text = """func.func @f(%a: memref<?xf64>, %x: f64)
        attributes {llvm.emit_c_interface, teal.signature = "s"} {
      affine.for %i = 0 to 4 {
        affine.store %x, %a[%i] : memref<?xf64> loc("k.teal":3:7)
      } loc("k.teal":2:1)
      func.return
    }"""
    lines = print_module(parse_module(print_module(lower(text), locations=True)), locations=True).splitlines()
    for op, expected in [
        ("llvm.store", ":3:7"),
        ("llvm.icmp", ":2:1"),
        ("@_mlir_ciface_f", 'signature = "s"'),
    ]:
        assert expected in next(line for line in lines if op in line)
    assert not any("unknown" in line for line in lines if line.startswith("    "))


@pytest.mark.upstream
def test_awkward_constants_and_empty_loops_survive_the_text():
    body = """%0 = arith.constant 0xFFF0000000000000 : f64
        %1 = arith.constant dense<0x7F800000> : vector<4xf32>
        %2 = arith.constant dense<[-0.0, 0.0, 1.0e300, 0x7FF8000000000000]> : vector<4xf64>
        %3 = arith.constant dense<true> : vector<4xi1>
        %4 = arith.constant -9223372036854775808 : i64
        %5 = arith.constant 1.0e22 : f64
        %no = arith.constant false
        scf.while () : () -> () {
          scf.condition(%no)
        } do {
          scf.yield
        }"""
    lower(function("", body), check=check_text)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%x = arith.nonsense", r"test.mlir:5:\d+: error: .*nonsense"),
        ("%x = arith.addi %c0, %undefined : index", "undefined"),
        ("%x = memref.load %a[] : memref<?xf64>", r"test.mlir:5:7: error: memref.load: expected an index"),
        ("%x = affine.load %a[%c1 * %c2] : memref<?xf64>", r"test.mlir:5:\d+: error"),
        ("%x = arith.extsi %c0 : index to i8", r"test.mlir:5:7: error: .*index"),
        (
            "%x = memref.alloca(%c1) : memref<?xf64>",
            r"5:7: error: cannot lower memref.alloca: expected static",
        ),
        ("%x = vector.broadcast %c1 : index to vector<2x2xindex>", r"5:7: error: .*no counterpart in LLVM"),
        ("%x = tensor.empty() : tensor<2xf64>", r"5:7: error: cannot lower tensor.empty"),
        ("%x = arith.addi %y, %y : index\n%y = arith.addi %c1, %c1 : index", "used before it is defined"),
        ("%x = affine.min affine_map<() -> ()>()", r"5:7: error: cannot lower affine.min"),
    ],
)
def test_mistakes_are_located_errors(body, message):
    with pytest.raises(TealError, match=message):
        lower(function("%a: memref<?xf64>", body))
