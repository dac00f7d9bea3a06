"""complex to llvm: a complex number is a struct of its two parts."""

from teal_xdsl.passes.llvm.to_llvm.conversion import Pattern

PATTERNS: dict[str, Pattern] = {
    "complex.create": lambda op, build: build.struct(build.each(op.operands)),
    "complex.re": lambda op, build: build.field(build.value(op.operands[0]), 0),
    "complex.im": lambda op, build: build.field(build.value(op.operands[0]), 1),
}
