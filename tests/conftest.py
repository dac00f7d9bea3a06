"""Markers for the tools that a machine may lack, a cache of the tests' own, and the FileCheck files."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from teal_xdsl.core.table import FORGETTERS, ORIGINS
from tests.support.filecheck_files import FileCheckFile

FILECHECK_FOLDER = Path(__file__).parent / "filecheck"
collect_ignore = ["arm"]  # `make test-arm` runs those


def _has_upstream():
    from teal_xdsl.backend.llvm import upstream

    return upstream.is_installed()


TOOLS = {
    "upstream": ("MLIR and LLVM 22 (Debian: mlir-22-tools, llvm-22)", _has_upstream),
    "cxx": ("a C and C++ compiler (cc and c++)", lambda: shutil.which("cc") and shutil.which("c++")),
    "valgrind": ("valgrind", lambda: shutil.which("valgrind")),
}


def pytest_configure(config):
    for marker, (tool, _) in TOOLS.items():
        config.addinivalue_line("markers", f"{marker}: needs {tool}")
    cache = tempfile.TemporaryDirectory(prefix="teal-cache-", ignore_cleanup_errors=True)
    config.add_cleanup(cache.cleanup)
    os.environ["TEAL_CACHE_DIR"] = cache.name


def pytest_runtest_setup(item):
    for marker, (tool, is_installed) in TOOLS.items():
        if item.get_closest_marker(marker) and not is_installed():
            if os.environ.get("CI"):
                pytest.fail(f"CI must have {tool}", pytrace=False)
            pytest.skip(f"needs {tool}")


def pytest_collect_file(file_path, parent):
    if file_path.suffix in (".mlir", ".teal") and file_path.is_relative_to(FILECHECK_FOLDER):
        return FileCheckFile.from_parent(parent, path=file_path)
    return None


@pytest.fixture(autouse=True)
def without_earlier_plugins():
    """What a plug-in defines outlasts the test that loaded it."""
    yield
    if ORIGINS:
        from teal_xdsl.core.levels import LEVELS
        from teal_xdsl.core.operators import OPERATORS, REDUCTIONS
        from teal_xdsl.passes.scheduling.steps import STEPS

        for table in (LEVELS, OPERATORS, STEPS.kinds):
            for name in table.keys() - table.built_in:
                del table[name]
        for name in [name for name, operator in REDUCTIONS.items() if operator.name not in OPERATORS]:
            del REDUCTIONS[name]
        for forget in (ORIGINS.clear, *FORGETTERS):
            forget()


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
