"""Whole processes: on other systems, beside Dask, and under Ctrl-C."""

import os
import signal
import subprocess
import sys

import pytest

COMMANDS = ["teal", "tealc", "teal_opt"]


def python(script, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=environment | variables, capture_output=True, text=True, timeout=300)


ELSEWHERE = """
import ctypes, multiprocessing.connection, os, pkgutil, signal, sys, numpy, scipy.sparse
sys.platform = "win32"
del os.register_at_fork, os.sched_getaffinity, os.sysconf, os.geteuid, signal.SIGPIPE, ctypes.CDLL
import teal_xdsl as teal, teal_xdsl.distributed, teal_xdsl.pytaco
from teal_xdsl import *
from teal_xdsl.cli import teal as command, teal_opt, tealc
for call in (lambda: evaluate("s = x(i)", x=[1]), lambda: tensor([[1]], "csr"), get_num_threads):
    try:
        call()
    except TealError as error:
        print(error, file=sys.stderr)
assert command.main(["run", "s = 2 * a", "a=1"]) == tealc.main(["-emit=asm", "-"]) == teal_opt.main([]) == 1
for name in command.COMMANDS:
    try:
        command.main([name, "--help"])
    except SystemExit as stop:
        assert stop.code == 0
"""


def test_another_system_gets_help_and_one_message():
    done = python(ELSEWHERE)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("usage: teal") == 8
    lines = done.stderr.splitlines()
    assert len(lines) == 6
    assert all("TEAL runs only on 64-bit Linux, and this is Windows" in line for line in lines)


# What Dask's nanny does before it starts a worker.
DASK = """
import dask, distributed
os.environ.update({k: str(v) for k, v in dask.config.get("distributed.nanny.pre-spawn-environ").items()})
"""
TEAL, THREE = "import teal_xdsl\n", "os.environ['OMP_NUM_THREADS'] = '3'\n"


@pytest.mark.parametrize(
    ("steps", "count"),
    [([DASK, TEAL], 5), ([THREE, TEAL, DASK], 3), ([TEAL, DASK, THREE], 3)],
    ids=["from-the-start", "set-before", "set-after"],
)
def test_the_thread_count_is_the_users_and_not_the_one_for_dasks_workers(steps, count):
    done = python(f"import os\n{''.join(steps)}print(teal_xdsl.get_num_threads())", OMP_NUM_THREADS="5")
    assert done.stdout == f"{count}\n", done.stderr


@pytest.mark.parametrize(
    ("command", "arguments", "module"),
    [
        *((command, [], "argparse") for command in COMMANDS),
        ("teal", ["run", "s = 2 * a", "a=1"], "dataclasses"),
        ("teal", ["info", "A.mtx"], "datetime"),  # NumPy would turn the exception into an ImportError.
        ("tealc", ["-emit=asm", os.devnull], "lark"),
        ("teal_opt", [os.devnull], "xdsl"),
    ],
)
def test_ctrl_c_during_start_up_is_quiet(command, arguments, module):
    done = python(f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, about: event == "import" and about[0] == {module!r} and signal.raise_signal(2))
from teal_xdsl.cli.{command} import main
sys.exit(main({arguments}))
""")
    assert (done.stderr, done.returncode) == ("", -signal.SIGINT)
