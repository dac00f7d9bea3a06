"""The quick way to make and place ops leaves them as xDSL's own would."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import f64
from xdsl.ir import Block

from teal_xdsl.dialects.creating import create, link


def test_an_op_has_the_fields_and_uses_that_xdsl_gives_it():
    block = Block(arg_types=[f64, f64])
    theirs, ours = arith.AddfOp(*block.args), create(arith.AddfOp, block.args, [f64], {})
    assert ours.is_structurally_equivalent(theirs, {each: each for each in block.args})
    assert all(hasattr(ours, field) for field in vars(theirs))
    assert [use.operation for use in block.args[1].uses] == [ours, theirs]
    ours.erase()
    assert [use.operation for use in block.args[1].uses] == [theirs]


def test_ops_can_be_linked_anywhere_in_a_block():
    block = Block(arg_types=[f64])
    first, second, third, last = (create(arith.NegfOp, block.args, [f64], {}) for _ in range(4))
    for op, before in ((third, None), (first, third), (last, None), (second, third)):
        link(op, block, before)
    assert list(block.ops) == list(reversed(block.ops))[::-1] == [first, second, third, last]
