"""`teal convert`, `info` and `spy`, and the pattern that a notebook shows."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import teal_xdsl as teal
from teal_xdsl.cli import spy
from teal_xdsl.runtime.tensor import storage_of
from teal_xdsl.runtime.tensors.pattern import bin_entries
from tests.support.shell import run

pytestmark = pytest.mark.usefixtures("scratch")
HUGE = teal.from_coo([[0, 2**61], [5, 0], [0, 10**12 - 1]], [1.0, 2], (2**61 + 1, 6, 10**12))


def saved(array, name="t.mtx"):
    array = np.array(array)
    teal.write(name, teal.from_coo(np.nonzero(array), array[np.nonzero(array)], array.shape))
    return name


def test_convert_passes_on_what_the_file_cannot_say():
    Path("g.edges").write_text("1 2 7\n")
    run("teal", "convert", "g.edges", "g.npy", "--base", "1", "--shape", "2,3", "--dtype", "i8", "--pattern")
    assert (np.load("g.npy").dtype, np.load("g.npy").tolist()) == (np.int8, [[0, 1, 0], [0, 0, 0]])


def test_every_command_takes_the_options_for_headers_labels_and_kinds():
    Path("t.dat").write_text("id,2021,2022\n5,9,1\n6,2,7\n")
    options = "--kind", "table", "--header", "--labels"
    assert run("teal", "convert", "t.dat", "t.npy", *options).err == ""
    assert np.load("t.npy").tolist() == [[9, 1], [2, 7]]
    assert run("teal", "run", "s = A(i,j)", *options, "A=t.dat").out == "s = 19.0\n"


def test_each_operand_may_have_options_of_its_own():
    Path("g.csv").write_text("from,to,cost\n1,2,2.5\n")
    Path("x.csv").write_text("2021\n3\n4\n")
    job = "teal", "run", "s = A(i,j) * x(j)", "A=g.csv", "x=x.csv", "--header"
    outcome = run(*job, "--read", "A:kind=edges", "--read", "A:base=1")
    assert (outcome.out, outcome.err) == ("s = 10.0\n", "")
    assert "no operand B" in run(*job, "--read", "B:header", status=1).err
    assert "--read A: " in run(*job, "--read", "A:base=2", status=1).err


def test_a_failed_conversion_leaves_the_old_file():
    teal.write("t.tns", HUGE)
    Path("t.csv").write_text("old")
    assert "cannot hold the shape" in run("teal", "convert", "t.tns", "t.csv", status=1).err
    assert Path("t.csv").read_text() == "old"


def info(name):
    return {line[:13].strip(): line[13:] for line in run("teal", "info", name).out.splitlines()}


def test_info_counts_entries_fibers_and_special_values():
    facts = info(saved([[1, np.nan, -3], [0, 0, 0]]))
    assert (facts["shape"], facts["entries"], facts["NaN"]) == ("2 x 3", "3 stored, 50% of all", "1 stored")
    assert facts["values"] == "min -3, max 1, mean -1"
    assert (facts["rows"], facts["bandwidth"]) == ("0 to 3 entries, mean 1.5; 1 empty", "0 below, 2 above")


@pytest.mark.parametrize(
    ("below", "symmetry"),
    [
        (2 + 1j, "symmetric"),
        (-2 - 1j, "skew-symmetric"),
        (2 - 1j, "hermitian"),
        (5, "of the pattern alone"),
        (0, "none"),
    ],
)
def test_info_finds_the_symmetry(below, symmetry):
    assert info(saved([[0, 2 + 1j], [below, 0]]))["symmetry"] == symmetry


def test_spy_gives_each_entry_of_a_small_matrix_a_dot():
    assert "│⠑⢄│" in run("teal", "spy", saved(np.eye(4))).out


@pytest.mark.parametrize(
    "tensor", [HUGE, np.arange(5.0), np.zeros((0, 3)), np.ones((2,) * 5), np.ones((300, 200))]
)
def test_any_order_and_extents_can_be_looked_at(tensor, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    teal.write("t.npz", tensor)
    assert info("t.npz")["shape"] == " x ".join(map(str, tensor.shape))
    shown = run("teal", "spy", "t.npz").out
    assert set(re.findall(r"(\d) (?:down|across)", shown)) == set(map(str, range(tensor.ndim)))
    assert max(map(len, shown.splitlines())) <= 80
    ElementTree.fromstring(teal.tensor(tensor)._repr_html_().replace("<br>", ""))


@pytest.mark.parametrize("tensor", [HUGE, np.zeros(0)])
def test_spy_draws_a_picture(tensor):
    teal.write("$^$.tns", tensor)
    run("teal", "spy", "$^$.tns", "-o", "t.png")
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")


def test_spy_says_what_it_needs(monkeypatch):
    assert "0 to 1" in run("teal", "spy", saved([[1]]), "--dimensions", "0,2", status=1).err
    monkeypatch.setattr(spy, "find_spec", lambda _: None)
    assert "teal-xdsl[plot]" in run("teal", "spy", "t.mtx", "-o", "t.png", status=1).err


@pytest.mark.parametrize("format", ["dense", "csc", "coo", "bsr(5,3)"])
def test_binning_counts_the_entries_of_each_cell(format):
    matrix = np.random.default_rng(0).random((12, 8)) < 0.4
    (pattern,) = bin_entries(storage_of(teal.tensor(matrix, format)), [(0, 1)], 6)
    assert np.array_equal(pattern.counts, matrix.reshape(6, 2, 4, 2).sum(axis=(1, 3)))


def test_a_notebook_gets_a_rectangle_for_each_run_of_entries():
    html = teal.tensor([[0, 1, 1], [1, 0, 0]])._repr_html_()
    assert re.findall(r' d="(.*?)"', html) == ["M1 0H3v1H1zM0 1H1v1H0z"]
