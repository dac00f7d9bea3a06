"""Headers compile without a warning, in C and in C++, whatever the program's names."""

from pathlib import Path

import pytest

from tests.support.shell import run

pytestmark = [pytest.mark.cxx, pytest.mark.usefixtures("scratch")]

PROGRAMS = {
    "dense": ("y(i) = a * A(i,j) * x(j)", []),
    "blocked": ("y(i) = A(i,j) * x(j)", ["--layout=blocked"]),
    "threaded": ("x(i) = A(i,j) * x(j)", ["--threads", "-f", "A:csr"]),
    "also_threaded": ("s = A(i,j)", ["--threads", "-f", "A:csr"]),
    "wide": ("C(i,j) = A(i,j) + B(i,j)", ["-f", "A:csr", "-f", "B:bsr(2,3)", "--index-width=64"]),
    "orders": (
        "T: c64 coo; U: bool coo; V: 'dss:2,0,1'; V(i,j,k) = real(T(i,j,k)) * U(i,j)".replace("'", '"'),
        [],
    ),
    "scalars": ("a: c64; b: bool; c: u8; s = a * b * c", []),
    "window": ("y(i) = x(2*i+k) * w(k)", []),
    "int": ("class(i) = int(i) * I * NULL * errno * int32_t * status * free * linux", ["-f", "class:s"]),
    "letters": ("é(i) = e(i) * è(i) * ê(i) * λ * u03bb * 速度", ["-f", "è:s"]),
    "comments": ("# */ stop /* go ??/\n# \\\n# *\\\n#/ \u202e \x7f\ns = x(i)", []),
}
COMPILERS = [("cc", "c", "c99"), ("cc", "c", "gnu17"), ("c++", "c++", "c++11"), ("c++", "c++", "c++20")]


@pytest.mark.parametrize(("compiler", "language", "standard"), COMPILERS)
def test_any_headers_compile_together_without_a_warning(compiler, language, standard):
    includes = ["#include <errno.h>", "#include <complex.h>"]
    for name, (source, flags) in PROGRAMS.items():
        run("tealc", "-emit=header", "--name", name, "-o", f"{name}.h", *flags, "-", stdin=source)
        includes += [f'#include "{name}.h"'] * 2
    Path("all.c").write_text("\n".join(includes) + "\n")
    warnings = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Werror"]
    run(compiler, "-x", language, f"-std={standard}", *warnings, "-fsyntax-only", "all.c")


@pytest.mark.parametrize(
    ("name", "present", "absent"),
    [
        (
            "dense",
            ["y(i) = a * A(i,j) * x(j)", "with -lm."],
            ["pthread", "set_num_threads", "blocked", "malloc"],
        ),
        ("blocked", ["(j block, i block, j element, i element)"], []),
        ("threaded", ["-pthread", "teal_set_num_threads(", "positions1[p + 1]", "out_x", "in_x"], ["malloc"]),
        ("wide", ["the caller owns", "int64_t *coordinates1", "dimension 1 % 3"], []),
    ],
)
def test_a_header_documents_what_applies_to_its_function(name, present, absent):
    source, flags = PROGRAMS[name]
    text = " ".join(run("tealc", "-emit=header", *flags, "-", stdin=source).out.replace("\n *", "").split())
    assert [phrase for phrase in present + absent if phrase in text] == present
