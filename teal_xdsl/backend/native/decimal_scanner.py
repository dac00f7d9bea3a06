"""A function that reads lines of decimal numbers.

    func @scan(%count, %table, %lines, %text, %classes, %powers, %integers)

Each line of `text` that is neither blank nor a comment becomes a column of `table`: `integers` integers, then
the bits of as many reals as there is room for. `lines` takes the line's number from 0, or its complement if
the line holds anything unusual, which the caller must then read itself. The text has eight bytes or more and
ends with a newline, which no loop passes, so nothing is read out of bounds.

Reals are rounded correctly, by the method of Eisel and Lemire: the digits are multiplied by the leading 128
bits of the power of ten, and a product too near the midpoint of two floats counts as unusual.
"""

from collections.abc import Callable

from xdsl.dialects import func, math
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerType, MemRefType, ModuleOp, UnitAttr, i1, i8, i32, i64
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.backend.native.decimal_text import POWERS, CharacterClass
from teal_xdsl.dialects import arith
from teal_xdsl.ir.builder import INDEX, Builder, Operand

_I128 = IntegerType(128)
_MAX_DIGITS = 19
_NAMED = {b"inf": 0x7FF << 52, b"nan": 0xFFF << 51}


def build_decimal_scanner(name: str) -> ModuleOp:
    ranks = (i64, 1), (i64, 2), (i32, 1), (i8, 1), (i8, 1), (i64, 2)
    arrays = [MemRefType(element, [DYNAMIC_INDEX] * rank) for element, rank in ranks]
    function = func.FuncOp(name, ([*arrays, INDEX], [i32]))
    function.attributes["llvm.emit_c_interface"] = UnitAttr()
    count, table, lines, text, classes, powers, integers = function.args
    build = Builder(InsertPoint.at_end(function.body.block))
    cursor = _Cursor(build, text, classes)
    entries, line = build.variable(0), build.variable(build.constant(0, i32))

    with build.repeat() as go_on_if:
        go_on_if(build.compare("ult", cursor.place, build.length(text)))
        cursor.skip_blanks()
        with build.when(build.negate(cursor.is_at(CharacterClass.END))):
            entry = build.load(entries)
            build.store(1, cursor.is_plain)
            with build.loop(0, integers) as field:
                build.store(_integer(cursor, powers), table, field, entry)
                cursor.end_field()
            with build.loop(integers, build.length(table)) as field:
                build.store(_real(cursor, powers), table, field, entry)
                cursor.end_field()
            cursor.require(cursor.is_at(CharacterClass.END))
            number = build.load(line)
            build.store(
                build.select(build.load(cursor.is_plain), number, build.sub(-1, number)), lines, entry
            )
            build.store(build.add(entry, 1), entries)
        cursor.skip_while(lambda: build.negate(cursor.sees("\n")))
        cursor.advance()
        build.store(build.add(build.load(line), 1), line)
    build.store_index(build.load(entries), count, 0)
    build.insert(func.ReturnOp(build.constant(0, i32)))
    return ModuleOp([function])


class _Cursor:
    def __init__(self, build: Builder, text: SSAValue, classes: SSAValue) -> None:
        self.build, self._text, self._classes = build, text, classes
        self._place = build.variable(0)
        self.is_plain = build.variable(build.constant(True, i1))

    @property
    def place(self) -> SSAValue:
        return self.build.load(self._place)

    def byte(self, place: SSAValue | None = None) -> SSAValue:
        return self.build.value(arith.ExtUIOp(self.build.load(self._text, place or self.place), i64))

    def word(self) -> SSAValue:
        """The next eight bytes, the first one lowest, with zeros past the end."""
        build, place = self.build, self.place
        last = build.sub(build.length(self._text), 8)

        def near_end() -> SSAValue:
            missing = build.index_cast(build.mul(build.sub(place, last), 8), i64)
            return self.bitwise(arith.ShRUIOp, self._word_at(last), missing)

        return build.choose(build.compare("ule", place, last), lambda: self._word_at(place), near_end)

    def _word_at(self, place: SSAValue) -> SSAValue:
        """LLVM makes it one load."""
        word = self.byte(place)
        for n in range(1, 8):
            byte = self.byte(self.build.add(place, n))
            word = self.bitwise(arith.OrIOp, word, self.bitwise(arith.ShLIOp, byte, 8 * n))
        return word

    def bitwise(
        self, kind: type[arith.SignlessIntegerBinaryOperation], left: SSAValue, right: Operand
    ) -> SSAValue:
        return self.build.value(kind(left, self.build.operand(right, left.type)))

    def sees(self, character: str) -> SSAValue:
        return self.build.compare("eq", self.byte(), ord(character))

    def is_at(self, kind: CharacterClass) -> SSAValue:
        build = self.build
        return build.compare("eq", build.load(self._classes, build.index_cast(self.byte())), kind.value)

    def advance(self, count: Operand = 1) -> None:
        self.build.store(self.build.add(self.place, count), self._place)

    def require(self, condition: SSAValue) -> None:
        self.build.store(self.build.all(self.build.load(self.is_plain), condition), self.is_plain)

    def skip_while(self, condition: Callable[[], SSAValue]) -> None:
        with self.build.repeat() as go_on_if:
            go_on_if(condition())
            self.advance()

    def skip_blanks(self) -> None:
        self.skip_while(lambda: self.is_at(CharacterClass.BLANK))

    def end_field(self) -> None:
        start = self.place
        self.skip_blanks()
        with self.build.when(self.build.compare("eq", self.place, start)):
            self.require(self.is_at(CharacterClass.END))

    def take_sign(self) -> SSAValue:
        """Whether it is a minus."""
        is_negative = self.sees("-")
        self.advance(self.build.select(self.build.any(is_negative, self.sees("+")), 1, 0))
        return is_negative


def _bytes_of(byte: int) -> int:
    return int.from_bytes(bytes([byte] * 8))


def _digits(cursor: _Cursor, powers: SSAValue, number: SSAValue) -> SSAValue:
    """Append a run of digits to a variable, eight at a time, and count them. The number may wrap."""
    build, start = cursor.build, cursor.place

    def look() -> tuple[SSAValue, SSAValue]:
        """Eight bytes as digits, and a bit for the first of them that is none."""
        word = cursor.bitwise(arith.XOrIOp, cursor.word(), _bytes_of(ord("0")))
        above_nine = cursor.bitwise(arith.OrIOp, build.add(word, _bytes_of(0x80 - 10)), word)
        return word, cursor.bitwise(arith.AndIOp, above_nine, _bytes_of(0x80))

    def append(word: SSAValue, power: Operand) -> None:
        # Each step joins neighbours: into numbers of two digits, of four, and of eight.
        for size, mask in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF)):
            joined = build.mul(word, (10**size << 8 * size) + 1)
            word = cursor.bitwise(arith.AndIOp, cursor.bitwise(arith.ShRUIOp, joined, 8 * size), mask)
        build.store(build.add(build.mul(build.load(number), power), word), number)

    word, others = (build.variable(build.constant(0, i64)) for _ in range(2))
    with build.repeat() as go_on_if:
        for value, variable in zip(look(), (word, others), strict=True):
            build.store(value, variable)
        go_on_if(build.compare("eq", build.load(others), 0))
        append(build.load(word), 10**8)
        cursor.advance(8)
    count = build.div(build.value(math.CountTrailingZerosOp(build.load(others))), 8)
    # In two steps, since a shift by all 64 bits is undefined.
    last_digits = cursor.bitwise(
        arith.ShLIOp, build.mul(build.load(word), 256), build.sub(56, build.mul(count, 8))
    )
    row = build.index_cast(build.sub(count, POWERS.start))
    leading, exponent = build.load(powers, row, 0), build.load(powers, row, 2)
    append(last_digits, cursor.bitwise(arith.ShRUIOp, leading, build.sub(63, exponent)))
    cursor.advance(build.index_cast(count))
    return build.index_cast(build.sub(cursor.place, start), i64)


def _integer(cursor: _Cursor, powers: SSAValue) -> SSAValue:
    build = cursor.build
    is_negative, number = build.variable(build.constant(False, i1)), build.variable(build.constant(0, i64))
    # Integers seldom have a sign, so a branch lets the processor run ahead.
    with build.when(build.compare("ult", cursor.byte(), ord("0"))):
        build.store(cursor.take_sign(), is_negative)
    cursor.require(build.compare("ult", build.sub(_digits(cursor, powers, number), 1), _MAX_DIGITS - 1))
    return build.select(build.load(is_negative), build.sub(0, build.load(number)), build.load(number))


def _keep_leading_digits(cursor: _Cursor, start: SSAValue, digits: SSAValue, dropped: SSAValue) -> None:
    """Read the digits from `start` again, for a number with too many of them."""
    build = cursor.build
    build.store(0, digits)
    with build.loop(start, cursor.place) as place:
        digit = build.sub(cursor.byte(place), ord("0"))
        with build.when(build.compare("ult", digit, 10)):
            old = build.load(digits)
            is_full = build.compare("uge", old, 10 ** (_MAX_DIGITS - 1))
            build.store(build.select(is_full, old, build.add(build.mul(old, 10), digit)), digits)
            build.store(build.add(build.load(dropped), build.value(arith.ExtUIOp(is_full, i64))), dropped)


def _real(cursor: _Cursor, powers: SSAValue) -> SSAValue:
    build = cursor.build
    is_negative, start = cursor.take_sign(), cursor.place
    digits, dropped, exponent = (build.variable(build.constant(0, i64)) for _ in range(3))

    def number() -> SSAValue:
        count = build.sub(whole, build.load(exponent))
        cursor.require(build.compare("ne", count, 0))
        with build.when(build.compare("ugt", count, _MAX_DIGITS)):
            _keep_leading_digits(cursor, start, digits, dropped)
        with build.when(cursor.is_at(CharacterClass.EXPONENT)):
            cursor.advance()
            build.store(build.add(build.load(exponent), _integer(cursor, powers)), exponent)
        significand, lost = build.load(digits), build.load(dropped)
        scale = build.add(build.load(exponent), lost)
        return build.choose(
            build.compare("eq", significand, 0),
            lambda: significand,
            lambda: _nearest_float(cursor, powers, significand, scale, build.compare("ne", lost, 0)),
        )

    whole = _digits(cursor, powers, digits)
    with build.when(cursor.sees(".")):
        cursor.advance()
        build.store(build.sub(0, _digits(cursor, powers, digits)), exponent)
    magnitude = build.choose(build.compare("eq", cursor.place, start), lambda: _named_value(cursor), number)
    return build.select(is_negative, build.add(magnitude, 2**63), magnitude)


def _named_value(cursor: _Cursor) -> SSAValue:
    build = cursor.build
    lower_case = cursor.bitwise(arith.OrIOp, cursor.word(), _bytes_of(0x20))
    letters, bits = cursor.bitwise(arith.AndIOp, lower_case, 0xFFFFFF), build.constant(0, i64)
    for name, value in _NAMED.items():
        bits = build.select(build.compare("eq", letters, int.from_bytes(name, "little")), value, bits)
    is_known = build.compare("ne", bits, 0)
    cursor.require(is_known)
    cursor.advance(build.select(is_known, 3, 0))
    return bits


def _nearest_float(
    cursor: _Cursor, powers: SSAValue, significand: SSAValue, scale: SSAValue, is_truncated: SSAValue
) -> SSAValue:
    """The bits of significand * 10^scale, where the significand is not 0."""
    build = cursor.build

    def wide(value: SSAValue) -> SSAValue:
        return build.value(arith.ExtUIOp(value, _I128))

    def above(value: SSAValue, bits: int) -> SSAValue:
        return cursor.bitwise(arith.ShRUIOp, value, bits)

    def narrow(value: SSAValue) -> SSAValue:
        return build.value(arith.TruncIOp(value, i64))

    row = build.sub(scale, POWERS.start)
    is_listed = build.compare("ult", row, len(POWERS))
    row = build.index_cast(build.select(is_listed, row, 0))
    high, low, binary_exponent = (build.load(powers, row, part) for part in range(3))

    zeros = build.value(math.CountLeadingZerosOp(significand))
    factor = wide(build.value(arith.ShLIOp(significand, zeros)))
    product = build.add(build.mul(factor, wide(high)), above(build.mul(factor, wide(low)), 64))
    shift = build.sub(1, narrow(above(product, 127)))
    product = build.value(arith.ShLIOp(product, wide(shift)))
    leading, rest = narrow(above(product, 128 - 53)), narrow(above(product, 128 - 53 - 64))

    # The product errs on the low side: by less than a unit of `rest`, or 2^58 units if digits were dropped.
    error = build.select(is_truncated, build.constant(2**59, i64), 1)
    is_decided = build.compare("ugt", build.sub(2**63, rest), error)
    # One less than the biased exponent, since the leading bit of the significand adds to it.
    field = build.sub(build.add(binary_exponent, 1023 + 63), build.add(zeros, shift))
    cursor.require(build.all(is_listed, is_decided, build.compare("ult", field, 2046)))
    return build.add(build.add(build.mul(field, 2**52), leading), above(rest, 63))
