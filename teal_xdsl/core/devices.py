"""The devices that a program can run on, and the precisions that it may be allowed there."""

from teal_xdsl.errors import TealError

DEVICES = ("cuda", "cuda-emulated")
PRECISIONS = ("full", "tf32")


def check_device(device: object) -> str:
    if not isinstance(device, str) or device not in DEVICES:
        raise TealError(f"unknown device {device!r}; expected one of cpu, {', '.join(DEVICES)}")
    return device


def target_name(precision: object) -> str:
    """Both devices run the same code."""
    if not isinstance(precision, str) or precision not in PRECISIONS:
        raise TealError(f"unknown precision {precision!r}; expected one of {', '.join(PRECISIONS)}")
    return "sm_80+tf32" if precision == "tf32" else "sm_80"
