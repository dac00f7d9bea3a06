"""Level formats, operators and steps from plug-ins, and `teal check`. The plug-ins are the manual's."""

import pickle
import re
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import teal_xdsl as teal
from teal_xdsl import plugin
from tests.support.shell import run


@pytest.fixture(autouse=True)
def in_scratch(scratch, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))


ROOT = Path(__file__).parents[2]
MANUAL = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("tutorial.md", "plugins.md"))
A = np.array([[1.0, 0, 2], [0, 3, 0]])


def from_manual(name, old="", new="", saved_as=None):
    text = re.search(rf"(?s)```python\n# {name}\n(.*?)```", MANUAL)[1]
    assert old in text
    Path(saved_as or name).write_text(text.replace(old, new))
    return saved_as or name


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("skyline.py", 'letter = "k"', 'letter = "s"', "expected a `letter` from a to z other than b, c, d"),
        ("skyline.py", 'name = "skyline"', 'name = "dense"', "cannot define dense"),
        ("skyline.py", 'name = "skyline"', 'name = "*/"', "expected a name of small letters"),
        ("skyline.py", '"sky"', '"csr"', "a format cannot be called 'csr'"),
        ("skyline.py", '"starts": ', '"extent": ', "an array cannot be called 'extent'"),
        ("skyline.py", "def place", "def where", "the class Skyline must define place"),
        ("soft.py", 'name="logadd"', 'name="exp"', "cannot define exp: that name is taken"),
        ("soft.py", '"logsum"', '"sum"', "its reduction cannot be called 'sum'"),
        ("soft.py", "identity=lambda dtype: -math.inf,", "", "a reduction needs an identity"),
        ("tile.py", 'name = "tile"', 'name = "split"', "that name is taken"),
    ],
)
def test_a_faulty_definition_is_refused(name, old, new, message):
    with pytest.raises(teal.TealError, match=re.escape(message)):
        plugin.load(from_manual(name, old, new))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("skyline.py", "level.parents + 1", "level.parents", "Error|of an array of"),
        (
            "skyline.py",
            "level.select(length > 0, length, 0)",
            "max(length, 0)",
            r"(?s)skyline.py.*max\(length",
        ),
        ("soft.py", "larger + (", "larger - (", "the result differs"),
        ("soft.py", "dtype: -math.inf", "dtype: 0", "its identity fails on"),
        ("soft.py", "(b - result)", "(result - b)", "its derivative fails on"),
        ("soft.py", "cost=20", "is_idempotent=True", "is_idempotent fails on"),
        (
            "tile.py",
            '(f"{i}0", f"{j}0", f"{i}1"',
            '(f"{i}1", f"{j}0", f"{i}0"',
            "no program ran; .*stay inside",
        ),
    ],
)
def test_check_finds_a_mistake(name, old, new, message):
    assert re.search(message, run("teal", "check", from_manual(name, old, new), "--count", 8, status=1).out)


def test_check_finds_a_pass_that_changes_answers_and_says_how_to_see_it():
    path = from_manual("merge_exp.py", 'all(applies(factor, "exp") for factor in factors)', "True")
    text = Path(path).read_text().replace("factor.arguments[0] for factor in factors", "*op.arguments")
    Path(path).write_text(text.replace('"exp", [total]', '"neg", [total]'))
    printed = run("teal", "check", path, "--before", "teal-plan:merge-exp", status=1).out
    assert "the result differs" in printed
    assert run(*shlex.split(printed.splitlines()[-1])).out.startswith("R")


def test_an_operator_that_is_defined_anew_is_compiled_anew():
    source, plain = "y(i) = logadd(x(i), x(i))", from_manual("soft.py")
    early = teal.compile(source, load=plain)
    for path, sign in ((plain, 1), (from_manual("soft.py", "larger + (", "larger - (", "other.py"), -1)):
        plugin.load(path)
        assert np.allclose(teal.evaluate(source, x=A[0]), A[0] + sign * np.log(2))
    assert np.allclose(early(x=A[0]), A[0] + np.log(2))


def test_a_reduction_visits_unstored_entries_that_are_not_its_identity():
    kernel = teal.compile("A: csr; y(i) = logsum(j, A(i,j))", load=from_manual("soft.py"))
    assert np.allclose(kernel(A=A), np.log(np.exp(A).sum(axis=1)))


def test_a_tensor_is_never_read_by_another_definition_of_its_format():
    plugin.load(from_manual("skyline.py"))
    stored = pickle.loads(pickle.dumps(teal.tensor(A, "sky")))
    plugin.load(from_manual("skyline.py", "# Reading", "# Changed"))
    with pytest.raises(teal.TealError, match="skyline has been defined anew"):
        teal.evaluate("s = A(i,j)", A=stored)


def test_an_installed_format_needs_no_loading():
    from_manual("skyline.py")
    Path("sky-1.dist-info").mkdir()
    Path("sky-1.dist-info/METADATA").write_text("Name: sky\nVersion: 1\n")
    Path("sky-1.dist-info/entry_points.txt").write_text("[teal_xdsl.plugins]\nsky = skyline\n")
    script = "import teal_xdsl as t; print(t.evaluate('s = A(i,j)', A=t.tensor([[1, 0, 2]], 'sky')))"
    for _ in ("compiled", "cached"):
        assert run(sys.executable, "-c", script).out == "3\n"


@pytest.mark.parametrize("name", ["bitmap", "diagonals", "ellpack"])
def test_the_shipped_formats_need_only_what_plug_ins_get(name):
    text = (ROOT / f"teal_xdsl/core/levels/{name}.py").read_text(encoding="utf-8")
    imported = re.findall(r"from teal_xdsl\.(?!core.levels.views)\S+ import (.*)", text)
    assert set(", ".join(imported).split(", ")) <= set(plugin.__all__)
