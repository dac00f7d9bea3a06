"""Draws a program, its operands and its answer together.

While a statement is drawn, every value is an array with one axis for each of the four indices.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

import teal_xdsl as teal
from teal_xdsl.core.formats import parse_format
from tests.property import reference
from tests.property.case import Case
from tests.property.reference import COMPARISONS, DTYPES, EXACT, INEXACT, REAL_ONLY, REDUCTIONS, Value
from tests.property.tensors import (
    chance,
    draw_entries,
    draw_fill,
    draw_format,
    draw_strides,
)

INDICES = "ijkl"
SMALL = (3, 2, 4, 5, 7, 1, 6, 9, 17, 37, 70, 0)
LARGE = (211, 160, 301, 5, 33)
_MAX_VOLUME = 400_000
_INFIX = ("+", "-", "*", "/", "**", "and", "or", *COMPARISONS)
_BINARY = (*"+++--*****/", "**", "and", "or", "minimum", "maximum", "minimum", "maximum", "atan2", "fmod")


@dataclass(frozen=True)
class Term:
    text: str
    value: Value
    anchored: frozenset = frozenset()
    """The free indices that subscript a dimension alone, and so have an extent."""


def _apply(name, *terms):
    texts = [term.text for term in terms]
    prefix = {"negative": "-", "not": "not "}.get(name)
    text = f"({f' {name} '.join(texts)})" if name in _INFIX else f"{name}({', '.join(texts)})"
    return Term(
        f"({prefix}{texts[0]})" if prefix else text,
        reference.apply(name, *(term.value for term in terms)),
        frozenset().union(*(term.anchored for term in terms)),
    )


class _Drawing:
    def __init__(self, random, extents):
        self.random = random
        pool = [random.choice(extents) for _ in range(random.randint(1, 3))]
        self.extents = {index: random.choice(pool) for index in INDICES}
        self.dtypes = [
            random.choice(["f64", "f32", "f64", "i64", *DTYPES]) for _ in range(random.randint(1, 2))
        ]
        self.sparsity = random.choice([60, 0, 90, 40])
        self.tensors, self.operands, self.declarations = {}, {}, {}
        self.outside = {}
        """What a subscript that leaves each tensor reads."""

    def chance(self, percent):
        return chance(self.random, percent)

    def spare_indices(self, scope, count):
        """Up to so many indices outside the scope, as long as NumPy can afford all their coordinates."""
        chosen = []
        for index in self.random.sample([each for each in INDICES if each not in scope], 4 - len(scope)):
            volume = math.prod(max(self.extents[each], 1) for each in (*scope, *chosen, index))
            if len(chosen) < count and volume <= _MAX_VOLUME:
                chosen.append(index)
        return chosen

    def coordinates(self, index):
        return np.arange(self.extents[index]).reshape([-1 if each == index else 1 for each in INDICES])

    def spread(self, value, scope):
        shape = [self.extents[index] if index in scope else 1 for index in INDICES]
        return value.moved(lambda array: np.broadcast_to(array, shape))

    def new_operand(self, shape):
        random, name = self.random, f"X{len(self.operands)}"
        dtype = DTYPES[random.choice(self.dtypes)]
        is_sparse = shape and self.chance(self.sparsity)
        fill = draw_fill(random, dtype) if is_sparse else 0
        data = draw_entries(random, shape, dtype, fill)
        self.operands[name] = draw_strides(random, data)
        if is_sparse and self.chance(10):
            self.declarations[name] = {"format": draw_format(random, len(shape)), "fill": fill}
        elif is_sparse and not parse_format(format := draw_format(random, len(shape)), len(shape)).is_dense:
            self.operands[name] = teal.tensor(data, format, fill=fill)
        else:
            fill = 0
        self.tensors[name], self.outside[name] = Value(data), fill
        return name

    def affine(self, scope):
        constant = self.random.choice([1, -1, 2, 0, -3, 5])
        text, coordinates = "", constant
        for index in self.random.sample(scope, min(len(scope), self.random.choice([1, 1, 2]))):
            factor = self.random.choice([1, 1, 1, -1, 2, -2, 3])
            text += f"{factor:+}*{index}".replace("1*", "")
            coordinates = coordinates + factor * self.coordinates(index)
        return f"{text}{constant:+}".removeprefix("+"), coordinates

    def subscript(self, scope, extent, taken, may_leave):
        """Its text and its coordinates, or None if nothing fits this extent."""
        fitting = [index for index in scope if self.extents[index] == extent]
        if fitting and not self.chance(15):
            unused = [index for index in fitting if index not in taken]
            index = self.random.choice(unused if unused and not self.chance(10) else fitting)
            return index, self.coordinates(index)
        if scope and may_leave and not (extent and self.chance(30)):
            text, coordinates = self.affine(scope)
            if text[1:] != "+0":
                return text, coordinates
        return (str(constant := self.random.randrange(extent)), constant) if extent else None

    def read(self, name, subscripts):
        value, outside = self.tensors[name], self.outside.get(name, 0)
        shape = value.data.shape
        # One more coordinate in each dimension stands for all those outside.
        places = tuple(
            np.where((place >= 0) & (place < extent), place, extent) + np.zeros((1,) * 4, int)
            for (_, place), extent in zip(subscripts, shape, strict=True)
        )

        def gather(array, padding):
            padded = np.full([extent + 1 for extent in shape], padding, array.dtype)
            padded[tuple(map(slice, shape))] = array
            return padded[places] if places else padded.reshape((1,) * 4)

        texts = [text for text, _ in subscripts]
        value = Value(gather(value.data, outside), gather(np.broadcast_to(value.slack, shape), 0))
        return Term(f"{name}({','.join(texts)})" if texts else name, value, frozenset(texts) & set(INDICES))

    def fresh_access(self, indices):
        name = self.new_operand(tuple(self.extents[index] for index in indices))
        return self.read(name, [(index, self.coordinates(index)) for index in indices])

    def access(self, scope):
        random = self.random
        if self.tensors and self.chance(45):
            name = random.choice([*self.tensors, *[each for each in self.tensors if each[0] == "T"] * 4])
        else:
            indices = random.sample(scope, min(len(scope), random.choice([2, 1, 2, 2, 3, 2, 1, 4, 0])))
            if not indices or not self.chance(20):
                return self.fresh_access(indices)
            name = self.new_operand(tuple(self.extents[random.choice(indices)] for _ in indices[:2] * 2)[:3])
            if 0 in self.tensors[name].data.shape:
                return self.read(
                    name, [self.subscript_alone(scope, n) for n in self.tensors[name].data.shape]
                )
        subscripts = []
        for extent in self.tensors[name].data.shape:
            taken = [text for text, _ in subscripts]
            if (subscript := self.subscript(scope, extent, taken, name in self.outside)) is None:
                return self.fresh_access(scope[:2])
            subscripts.append(subscript)
        return self.read(name, subscripts)

    def subscript_alone(self, scope, extent):
        index = self.random.choice([index for index in scope if self.extents[index] == extent])
        return index, self.coordinates(index)

    def index_term(self, scope):
        def index_value(index):
            return Term(index, Value(self.coordinates(index)))

        left = index_value(self.random.choice(scope))
        if self.chance(25):
            return left
        text, coordinates = self.affine(scope)
        others = [index_value(self.random.choice(scope))] * 3 + [Term(f"({text})", Value(coordinates))]
        return _apply(
            self.random.choice(list(COMPARISONS)), left, self.random.choice([*others, self.literal()])
        )

    def literal(self):
        number = self.random.choice([2, 1, 0, 3, 0.5, 2.0])
        return Term(str(number), Value(number))

    def call(self, name, *terms):
        if name in REAL_ONLY:
            terms = [_apply("real", term) if term.value.dtype.kind == "c" else term for term in terms]
        return _apply(name, *terms)

    def reduction(self, name, bound, scope, body):
        if missing := [index for index in bound if index not in body.anchored]:
            body = _apply(self.random.choice("**+"), body, self.fresh_access(missing))
        value = reference.reduce(name, body.value, tuple(map(INDICES.index, bound)))
        return Term(f"{name}({', '.join(bound)}, {body.text})", value, body.anchored - set(bound))

    def contraction(self, scope, may_be_implicit):
        """A product of accesses under a sum, or in another semiring: what the planner factors."""
        bound = self.spare_indices(scope, self.random.randint(1, 3))
        name, operator = self.random.choice([("sum", "*")] * 6 + [("min", "+"), ("max", "*"), ("any", "and")])
        factors = [self.access([*scope, *bound]) for _ in range(self.random.randint(2, 4))]
        body = factors[0]
        for factor in factors[1:]:
            body = _apply(operator, body, factor)
        if not bound:
            return body
        term = self.reduction(name, bound, scope, body)
        is_uniform = len({factor.value.dtype for factor in factors}) == 1 and body.anchored >= set(bound)
        return replace(term, text=body.text) if may_be_implicit and is_uniform and name == "sum" else term

    def expression(self, scope, depth):
        random = self.random
        kinds = ["access"] * 2 + ["binary"] * 9 + ["reduction"] * 4 + ["unary"] * 3
        kind = random.choice([*kinds, "where", "comparison", "mask", "contraction"]) if depth else "access"

        def operand():
            return self.expression(scope, depth - 1)

        def pair():
            terms = [operand(), self.literal() if self.chance(20) else operand()]
            return terms[::-1] if self.chance(30) else terms

        if kind == "binary":
            return self.call(random.choice(_BINARY), *pair())
        if kind == "comparison":
            return _apply(random.choice(list(COMPARISONS)), *pair())
        if kind == "unary":
            family = random.choice([EXACT, INEXACT, list(DTYPES), ("negative", "not", "abs")])
            return self.call(random.choice(family), operand())
        if kind == "where":
            return _apply(
                "where", self.index_term(scope) if scope and self.chance(40) else operand(), *pair()
            )
        if kind == "mask" and scope:
            return _apply(random.choice("***+"), operand(), self.index_term(scope))
        if kind == "contraction":
            return self.contraction(scope, may_be_implicit=False)
        if kind == "reduction" and (bound := self.spare_indices(scope, random.choice([1, 1, 2]))):
            body = self.expression([*scope, *bound], depth - 1)
            return self.reduction(random.choice(("sum", "sum", *REDUCTIONS)), bound, scope, body)
        return self.access(scope)

    def right_side(self, scope, may_be_implicit):
        if self.chance(30):
            return self.contraction(scope, may_be_implicit)
        return self.expression(scope, self.random.choice([1, 2, 2, 3]))

    def scatter(self, value, target, into):
        """Writes a value at the coordinates that a target names, which are a diagonal if an index repeats."""
        value = self.spread(value, target)
        places = tuple(np.broadcast_to(self.coordinates(index), value.data.shape) for index in target)
        data, slack = into.data.astype(value.dtype), into.slack + np.zeros(into.data.shape)
        if not target:
            return value.moved(lambda array: array.reshape(()))
        data[places], slack[places] = value.data, value.slack
        return Value(data, slack)

    def assignment(self, name):
        random = self.random
        target = self.spare_indices([], random.choice([2, 1, 2, 0, 2, 1, 3]))
        if 0 < len(target) < 3 and self.extents[target[0]] < 50 and self.chance(8):
            target.insert(random.randint(0, len(target)), target[0])
        term = self.right_side(list(dict.fromkeys(target)), may_be_implicit=True)
        value, shape, declared = term.value, [self.extents[index] for index in target], {}
        if self.chance(8):
            declared["dtype"] = random.choice(list(DTYPES))
            value = reference.apply(declared["dtype"], value)
        if not term.anchored >= set(target):
            declared["shape"] = shape
        if target and self.chance(50):
            declared["format"] = draw_format(random, len(target)) if self.chance(80) else "dense"
        if target and self.chance(15):
            declared["fill"] = draw_fill(random, value.dtype) or 1
        self.tensors[name] = self.scatter(value, target, Value(np.zeros(shape)))
        self.declarations[name], self.outside[name] = declared, declared.get("fill", 0)
        return f"{name}({','.join(target)}) = {term.text}".replace("()", "")

    def update(self, name):
        """`+=`, or None if the indices cannot name this tensor."""
        old, declared = self.tensors[name], self.declarations.get(name, {})
        target = [self.subscript_alone(INDICES, extent)[0] for extent in old.data.shape]
        scope = list(dict.fromkeys(target))
        current = self.read(name, [(index, self.coordinates(index)) for index in target])
        value = _apply("+", current, term := self.right_side(scope, may_be_implicit=False)).value
        value = reference.apply(declared["dtype"], value) if "dtype" in declared else value
        self.tensors[name] = self.scatter(value, target, old)
        self.outside[name] = declared.get("fill", 0)
        return f"{current.text} += {term.text}"


def _spell_declaration(name, declared):
    format = declared.get("format", "")
    fill = {"True": "true", "False": "false"}.get(str(declared.get("fill")), declared.get("fill"))
    parts = [
        declared.get("dtype", ""),
        str(declared.get("shape", "")),
        f'"{format}"' if ":" in format else format,
        f"fill {fill}" if "fill" in declared else "",
    ]
    return f"{name}: {' '.join(filter(None, parts))}"


def draw_case(random, extents=SMALL):
    drawing, lines, targets = _Drawing(random, extents), [], []
    for number in range(random.choice([1, 1, 2, 2, 3, 4])):
        if number and chance(random, 20):
            lines.append(drawing.update(name := random.choice(list(drawing.tensors))))
        else:
            lines.append(drawing.assignment(name := f"T{number}"))
        targets = [*(each for each in targets if each != name), name]
    results = [name for name in targets[:-1] if chance(random, 35)] + targets[-1:]
    if len(results) > 1:
        lines.append(f"return {', '.join(results)}")
    declarations = {name: declared for name, declared in drawing.declarations.items() if declared}
    source = "\n".join([*(_spell_declaration(*each) for each in declarations.items()), *lines])
    return Case(source, drawing.operands, {name: drawing.tensors[name] for name in results}, declarations)
