"""The layer over NVIDIA's driver, without a GPU."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import teal_xdsl as teal

LIBRARY = """
void *(*look_up)(const char *);
int cuGetProcAddress_v2(const char *name, void **function, int version, long flags, int *status) {
    *function = look_up(name);
    return 0;
}
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_bindings_hand_the_driver_what_it_expects(tmp_path):
    pytest.importorskip("cuda.bindings")
    command = [
        "cc",
        "-shared",
        "-fPIC",
        "-Wl,-soname,libcuda.so.1",
        "-o",
        tmp_path / "libcuda.so.1",
        "-xc",
        "-",
    ]
    subprocess.run(command, input=LIBRARY, text=True, check=True)
    script, environment = Path(__file__).with_name("driver_stand_in.py"), {"LD_LIBRARY_PATH": str(tmp_path)}
    process = subprocess.run(
        [sys.executable, script], env=os.environ | environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr[-3000:]


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a GPU")
def test_a_missing_driver_is_named():
    with pytest.raises(teal.TealError, match="the device cuda"):
        teal.compile("y(i) = 2 * x(i)", device="cuda")(x=[1.0])
