"""Whatever the text, the answer is a well-formed program or a located TealError."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from teal_xdsl.core import terms
from teal_xdsl.errors import TealError
from teal_xdsl.language import dump_syntax, vocabulary
from tests.language.helpers import specialize

WORDS = [
    *"()[],:;=+-*/<#\"\n\tixAN0", "+=", "**", "==", "and", "not", "return", "fill", "csr", "bsr(2,2)",
    "f32", "inf", "sum", "abs", "1.5", "x(i)", "A(i,j)", "y(i) =", "A:",
]  # fmt: skip
ATOMS = [
    "a", "i", "x(i)", "x(j)", "x(2*i+k)", "x(i-1)", "A(i,j)", "A(k,k)", "A(0,j)", "0", "3", "300",
    "2.5", "1e999", "2j", "true", "nan", str(2**64),
]  # fmt: skip


def compound(inner):
    calls = [
        st.tuples(*[inner] * arity).map(lambda arguments, name=name: f"{name}({', '.join(arguments)})")
        for name, arity in vocabulary.functions().items()
    ]
    signs = st.sampled_from(["+", "-", "*", "/", "**", "<", "!=", "and", "or"])
    reductions = st.sampled_from(["sum", "prod", "min", "max", "any", "all"])
    return st.one_of(
        st.builds("({} {} {})".format, inner, signs, inner),
        st.builds("({} - {} + {})".format, inner, inner, inner),
        st.builds("({} {})".format, st.sampled_from(["-", "not"]), inner),
        st.builds("{}({}, {})".format, reductions, st.sampled_from("ijk"), inner),
        st.sampled_from(calls).flatmap(lambda call: call),
    )


statements = st.builds(
    "{} {} {}".format,
    st.sampled_from(["a", "x(i)", "y(j)", "A(i,i)", "B(j,i)"]),
    st.sampled_from(["=", "+="]),
    st.recursive(st.sampled_from(ATOMS), compound, max_leaves=6),
)
dtypes = st.sampled_from(list(vocabulary.DTYPES))
programs = st.builds(
    "a: {}; x: {}; A: {} {}\n{}".format,
    *[dtypes] * 3,
    st.sampled_from(["", "csr", "[N,N] coo fill 1"]),
    st.lists(statements, min_size=1, max_size=2).map("\n".join),
)


def assert_well_formed(term, scope):
    if isinstance(term, terms.Reduce):
        assert not {index.name for index in term.bound} & {index.name for index in scope}
        scope = scope | set(term.bound)
    if isinstance(term, terms.Apply):
        assert len({each.dtype for each in term.operands[term.operator == "where" :]}) == 1
    if isinstance(term, terms.Apply | terms.Reduce) and term.children[-1].dtype == "bool":
        assert term.operator in ("and", "or", "not", "eq", "ne", "where", "cast")
    assert term.indices <= scope
    for child in term.children:
        assert_well_formed(child, scope)


def assert_program_or_error(source):
    try:
        program = specialize(source).program
    except TealError as error:
        assert re.fullmatch(r"p\.teal:\d+:\d+: error: .+\n.*\n\s+\^", str(error))
        return
    assert dump_syntax(source).startswith("Module:")
    for statement in program.statements:
        assert statement.body.dtype is statement.target.type.dtype
        assert_well_formed(statement.body, set(statement.indices))


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.text() | st.text().map("s = {}".format) | st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_arbitrary_text_gives_a_program_or_a_located_error(source):
    assert_program_or_error(source)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(programs)
def test_a_grammatical_program_gives_well_formed_terms_or_a_located_error(source):
    assert_program_or_error(source)
