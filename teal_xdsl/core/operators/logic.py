"""The operators on conditions."""

# A formula takes as many operands as its operator, so its lambda has no types.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false, reportUnknownArgumentType=false

import numpy as np

from teal_xdsl.core.operators.definition import Instruction, Operator, Precedence, Promotion

AND = Operator(
    name="and",
    arity=2,
    evaluate=np.logical_and,
    lowerings={"b": Instruction("arith.andi")},
    symbol="and",
    precedence=Precedence.AND,
    reduction="all",
    promotion=Promotion.LOGICAL,
    identity=lambda dtype: True,
    annihilators=(False,),
    distributes_over={"or": "b"},
    is_idempotent=True,
    across_lanes={"b": "and"},
)

OR = Operator(
    name="or",
    arity=2,
    evaluate=np.logical_or,
    lowerings={"b": Instruction("arith.ori")},
    symbol="or",
    precedence=Precedence.OR,
    reduction="any",
    promotion=Promotion.LOGICAL,
    identity=lambda dtype: False,
    annihilators=(True,),
    distributes_over={"and": "b"},
    is_idempotent=True,
    across_lanes={"b": "or"},
)

NOT = Operator(
    name="not",
    evaluate=np.logical_not,
    lowerings={"b": lambda a: a.instruction("arith.xori", True)},
    symbol="not",
    precedence=Precedence.NOT,
    promotion=Promotion.LOGICAL,
)

WHERE = Operator(
    name="where",
    arity=3,
    evaluate=np.where,
    lowerings={"biufcd": lambda test, a, b: test.instruction("arith.select", a, b, gives=a.dtype)},
    derivative=lambda test, a, b, result: (0, test.to(a.dtype), (~test).to(a.dtype)),
    is_reserved=True,
    promotion=Promotion.COMMON,
    takes_condition=True,
)

RARELY = Operator(
    name="rarely",
    evaluate=np.asarray,
    lowerings={"b": lambda condition: condition},
    is_internal=True,
    is_opaque=True,
)
"""A condition that is tested as it stands, so that the loops which it masks run only where it holds."""

OPAQUE = Operator(
    name="opaque",
    evaluate=np.asarray,
    lowerings={"biufc": lambda value: value},
    derivative=lambda value, result: (1,),
    is_internal=True,
    is_opaque=True,
)
"""A value whose zeros do not count as unstored, so that a sparse result keeps a given pattern."""

OPERATORS = (AND, OR, NOT, WHERE, RARELY, OPAQUE)
