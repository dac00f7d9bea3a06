import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import teal_xdsl as teal
from teal_xdsl.backend import disk_cache
from teal_xdsl.backend.disk_cache import cached
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import parse_format
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.driver.extensions import Extensions, PluginFile
from teal_xdsl.driver.request import Request
from teal_xdsl.plumbing.plain_data import from_json, to_json
from teal_xdsl.runtime.execution.dispatch import dispatcher_for

JOB = """
import sys, warnings, numpy as np, scipy.sparse as sp, teal_xdsl as teal
A, x = sp.eye_array(100_000, format="csr"), np.ones(100_000)
kernel = teal.compile("y(i) = A(i,j) * x(j)")
total = sum(kernel(A=A, x=x).sum() for _ in range(20))
with warnings.catch_warnings(record=True) as caught:
    teal.compile("r(i) = abs(A(i,j) * x(j))")
scaled = teal.evaluate("s = x(i) * n", x=np.arange(3, dtype=np.int8), n=2)
entries = teal.tensor(np.eye(2), "csr").nnz
print(total, len(caught), scaled, entries, "xdsl" in sys.modules or "lark" in sys.modules)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TEAL_CACHE_DIR", str(tmp_path))
    return tmp_path


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_second_process_needs_no_compiler():
    def run():
        return subprocess.run([sys.executable, "-c", JOB], capture_output=True, text=True, check=True).stdout

    assert [run(), run()] == ["2000000.0 1 6 2 True\n", "2000000.0 1 6 2 False\n"]


def test_errors_keep_their_place_after_a_hit():
    for _ in range(2):
        dispatcher_for.cache_clear()
        kernel = teal.compile("s = x(i) * y(i) * n")
        small = np.ones(2, np.int8)
        assert kernel(x=small, y=small, n=3) == 6
        with pytest.raises(teal.TealError, match=r"1:14: .* extent 2 in x, but 3 in y"):
            kernel(x=small, y=np.ones(3, np.int8), n=3)
        with pytest.raises(teal.TealError, match="300 does not fit"):
            kernel(x=small, y=small, n=300)


def test_every_part_of_a_request_is_part_of_its_key():
    csr = TensorType(DType.F64, parse_format("csr", 2))
    plugins = (Extensions((PluginFile("p.py", digest, b""),)) for digest in "ab")
    changes = [
        {},
        *({"operands": {"A": replace(csr, fill=fill)}} for fill in (0, 1, np.nan)),
        *({"extensions": each} for each in plugins),
        {"operands": {"A": replace(csr, position_bits=64)}},
        {"statistics": {"A": Statistics((4, 4))}},
        {"weak": frozenset("A")},
        {"schedule": "none"},
    ]
    requests = [Request("s = A(i,j)", **change) for change in changes]
    assert [cached(request, lambda n=n: n) for n, request in enumerate(requests)] == [*range(len(changes))]
    assert [cached(request, pytest.fail) for request in requests] == [*range(len(changes))]


@pytest.mark.parametrize("change", ["processor", "source"])
def test_another_processor_or_compiler_misses(change, monkeypatch, tmp_path_factory):
    package, target = tmp_path_factory.mktemp("package"), disk_cache.host_target()
    (package / "pass.py").write_text("a")
    monkeypatch.setattr(disk_cache, "_PACKAGE", package)
    monkeypatch.setattr(disk_cache, "fingerprint", disk_cache.fingerprint.__wrapped__)
    assert [cached("key", lambda: 1), cached("key", lambda: 2)] == [1, 1]
    if change == "source":
        (package / "pass.py").write_text("b")
    else:
        monkeypatch.setattr(disk_cache, "host_target", lambda: replace(target, features="+sse2"))
    assert cached("key", lambda: 3) == 3


def replace_with_pipe(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes().replace(b"old", b"odd")),
        lambda path: path.chmod(0o666),
        lambda path: path.parent.chmod(0o777),
        lambda path: path.unlink() or path.mkdir(),
        replace_with_pipe,
    ],
)
def test_a_damaged_or_exposed_entry_is_not_used(damage, folder):
    cached("key", lambda: "old")
    damage(*entries(folder))
    assert cached("key", lambda: "new") == "new"


def test_another_users_entry_is_not_used(folder, monkeypatch):
    cached("key", lambda: "theirs")
    other = os.geteuid() + 1
    disk_cache.cache_folder().rename(folder / f"user-{other}")
    monkeypatch.setattr(os, "geteuid", lambda: other)
    assert cached("key", lambda: "mine") == "mine"


def test_a_folder_that_cannot_be_written_costs_only_time(monkeypatch):
    monkeypatch.setenv("TEAL_CACHE_DIR", os.path.join(os.devnull, "cache"))
    assert [cached("key", lambda: 1), cached("key", lambda: 2)] == [1, 2]


def test_the_default_is_the_users_cache_folder(folder, monkeypatch):
    monkeypatch.delenv("TEAL_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    cached("key", lambda: 1)
    assert len(entries(folder / "teal")) == 1


def test_the_least_recently_used_entries_make_room(folder, monkeypatch):
    monkeypatch.setattr(disk_cache, "SHELVES", 1)
    monkeypatch.setattr(disk_cache, "MAX_BYTES", 3 * 4096)
    for key in range(10):
        cached(key, lambda: "first")
        for path in entries(folder):
            os.utime(path, (0, path.stat().st_mtime - 10))
        cached(0, pytest.fail)
    assert len(entries(folder)) == 3
    assert [cached(key, lambda: "again") for key in (0, 9, 8, 7)] == ["first", "first", "first", "again"]


def test_racing_writers_leave_one_whole_entry(folder):
    value = bytes(range(256)) * 400
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: cached("key", lambda: value), range(32))) == {value}
    assert len(entries(folder)) == 1


def test_plain_data_keeps_its_types_and_names_nothing_else():
    value = (True, 1, -0.0, 2**70, 1j, "é", b"\0", None, [DType.F32], {"a": frozenset((1, 2))})
    assert repr(from_json(to_json(value))) == repr(value)
    for name in ("os:getcwd", "teal_xdsl.backend.disk_cache:fingerprint"):
        with pytest.raises(ValueError, match="not plain data"):
            from_json(f'["{name}", {{}}]'.encode())
