"""The intrinsics that TEAL ships, and checking the program of any intrinsic."""

from collections.abc import Iterator, Sequence
from functools import cache

from teal_xdsl.core.intrinsic import Intrinsic, Tile
from teal_xdsl.core.target import Target
from teal_xdsl.core.terms import Reduce
from teal_xdsl.errors import TealError


def _dot_product(
    name: str, features: tuple[str, ...], dtypes: tuple[str, str], lanes: int, code: str
) -> Intrinsic:
    """Each i32 lane sums the products of a word of `b` with the word `a`, which `%as` repeats."""
    bits = int(dtypes[0][1:])
    depth = 32 // bits
    repeated = ", ".join(str(lane % depth) for lane in range(lanes * depth))
    word, words, sums = f"vector<{depth}xi{bits}>", f"vector<{lanes * depth}xi{bits}>", f"vector<{lanes}xi32>"
    return Intrinsic(
        name,
        f"a: {dtypes[0]}[{depth}]; b: {dtypes[1]}[{lanes},{depth}]; c(k) = i32(a(j)) * i32(b(k,j))",
        features,
        f"""
        func.func private @{name}(%a: {word}, %b: {words}) -> {sums} {{
          %as = "llvm.shufflevector"(%a, %a) <{{mask = array<i32: {repeated}>}}> : ({word}, {word}) -> {words}
          {code.replace("WORDS", words).replace("SUMS", sums)}
          func.return %c : {sums}
        }}""",
    )


def _call(result: str, instruction: str, *arguments: str) -> str:
    types = ", ".join("SUMS" if argument == "%zero" else "WORDS" for argument in arguments)
    callee = f'"llvm.x86.{instruction}"'
    return f"{result} = llvm.call_intrinsic {callee}({', '.join(arguments)}) : ({types}) -> SUMS\n"


def _vnni(left: str, right: str) -> Intrinsic:
    """The instruction takes unsigned by signed bytes. Flipping a top bit shifts by 128, which is undone."""

    def dot(result: str, unsigned: str, signed: str) -> str:
        return _call(result, "avx512.vpdpbusd.512", "%zero", unsigned, signed)

    code = "%zero = arith.constant dense<0> : SUMS\n"
    if left != right:
        code += dot("%c", "%as", "%b") if left == "u8" else dot("%c", "%b", "%as")
    else:
        code += "%top = arith.constant dense<-128> : WORDS\n%flipped = arith.xori %b, %top : WORDS\n"
        for result, other in (("%biased", "%flipped"), ("%bias", "%top")):
            code += dot(result, "%as", other) if left == "u8" else dot(result, other, "%as")
        code += "%c = arith.subi %biased, %bias : SUMS"
    return _dot_product(f"dot_{left}_{right}_vnni", ("avx512vnni", "avx512bw"), (left, right), 16, code)


SHIPPED = (
    _dot_product(
        "dot_i16_avx512", ("avx512bw",), ("i16", "i16"), 16, _call("%c", "avx512.pmaddw.d.512", "%as", "%b")
    ),
    _dot_product("dot_i16_avx2", ("avx2",), ("i16", "i16"), 8, _call("%c", "avx2.pmadd.wd", "%as", "%b")),
    *(_vnni(left, right) for left in ("u8", "i8") for right in ("u8", "i8")),
)


def usable_tiles(added: Sequence[Intrinsic], target: Target) -> Iterator[Tile]:
    """In order of preference. Each is checked only when it is asked for."""
    return (tile_of(each) for each in (*added, *SHIPPED) if all(map(target.has, each.features)))


@cache
def tile_of(intrinsic: Intrinsic) -> Tile:
    from teal_xdsl import language

    program = language.check(intrinsic.program, f"<intrinsic {intrinsic.name}>").specialize({}).program
    (statement, *others), tensors = program.statements, (*program.operands, *program.results)
    parts = list(statement.body.walk())
    is_fixed = all(
        isinstance(extent, int) and 0 < extent <= 1024 for each in tensors for extent in each.shape
    )
    is_plain = all(subscript.alone for access in statement.body.accesses for subscript in access.subscripts)
    is_flat = not any(isinstance(part, Reduce) for part in parts[1:]) and len(statement.body.accesses) == len(
        program.operands
    )
    if others or not (is_fixed and is_plain and is_flat) or any(each.type.is_sparse for each in tensors):
        raise TealError(
            f"intrinsic {intrinsic.name}: expected one statement on dense tensors of fixed extents to 1024, "
            "each read once with plain indices, and with no inner reduction"
        )
    return Tile(intrinsic, program.operands, statement)
