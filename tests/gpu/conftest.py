"""These tests run on the emulator, and on hardware with TEAL_TEST_DEVICE=cuda."""

import os

import pytest

from teal_xdsl.runtime.devices.memory import driver_for


@pytest.fixture
def device():
    return os.environ.get("TEAL_TEST_DEVICE", "cuda-emulated")


@pytest.fixture
def emulator():
    return driver_for("cuda-emulated")
